import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import type { AttemptView, RunId } from '../../../../lib/client';
import { useClient } from '../../data/connection';
import { JsonCode } from '../code';
import { Loaded } from '../feedback';

interface Props {
  label: string;
  run: RunId;
  instance: string;
  of: Pick<AttemptView, 'output' | 'outputLeftOut'> & { tryNumber?: number };
}

/** A large output is read only when asked for. */
export function Output({ label, run: { dagId, runId }, instance, of: { output, outputLeftOut, tryNumber } }: Props) {
  const client = useClient();
  const [asked, setAsked] = useState(false);
  const large = useQuery({
    queryKey: ['output', dagId, runId, instance, tryNumber],
    queryFn: () => client.output({ dagId, runId }, instance, { tryNumber }),
    refetchInterval: false,
    enabled: asked,
  });
  if (!outputLeftOut) return <JsonCode label={label} value={output} />;
  return asked ? (
    <Loaded query={large} what="the output">
      {(reply) => <JsonCode label={label} value={reply.output} />}
    </Loaded>
  ) : (
    <button type="button" className="link" onClick={() => setAsked(true)}>
      Load this large output
    </button>
  );
}
