import { Check, Copy } from 'lucide-react';
import { useState } from 'react';
import { IconButton } from './icon-button';

/** A browser takes seconds to lay out much more. */
const MOST_SHOWN = 1_000_000;

/** Someone's text, exactly as it is. */
export function Code({ label, children: text }: { label: string; children: string }) {
  const [copied, setCopied] = useState(false);
  return (
    <div className="code">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <pre tabIndex={0}>{text.slice(0, MOST_SHOWN)}</pre>
      {text.length > MOST_SHOWN && <p className="muted">This is only the start. Copying takes all of it.</p>}
      <IconButton
        Icon={copied ? Check : Copy}
        small
        label={copied ? 'Copied' : `Copy ${label.toLowerCase()}`}
        onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(true))}
        onBlur={() => setCopied(false)}
      />
    </div>
  );
}

export function JsonCode({ label, value }: { label: string; value: unknown }) {
  return <Code label={label}>{JSON.stringify(value, null, 2)}</Code>;
}
