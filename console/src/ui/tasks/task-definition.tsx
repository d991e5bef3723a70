import { lazy, Suspense } from 'react';
import type { TaskNode } from '../../../../lib/client';
import { Loading } from '../feedback';
import { inWords } from '../format';
import { Facts, Section } from '../layout';
import { AssetLinks } from '../links';

export function TaskDefinition({ task }: { task: TaskNode }) {
  const waits = task.after.length > 0;
  return (
    <>
      <Section title="Definition">
        <Facts
          list
          of={{
            Kind: inWords([task.mapped && 'mapped', task.role, task.type].filter(Boolean).join(' ')),
            Owner: task.owner,
            After: waits && task.after.join(', '),
            'Trigger rule': waits && <code>{task.triggerRule}</code>,
            Reads: !!task.reads?.length && <AssetLinks assets={task.reads} />,
            Writes: !!task.writes?.length && <AssetLinks assets={task.writes} />,
          }}
        />
      </Section>
      {task.docs && (
        <Section title="Docs">
          <Docs>{task.docs}</Docs>
        </Section>
      )}
    </>
  );
}

const Markdown = lazy(() => import('../markdown'));

/** Markdown, whose parser is fetched only when there is some to show. */
export function Docs({ children }: { children: string }) {
  return (
    <Suspense fallback={<Loading />}>
      <Markdown>{children}</Markdown>
    </Suspense>
  );
}
