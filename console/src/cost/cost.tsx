import { type Billable, FUNCTION_MEMORY_MIB, formatCost } from './prices';

/** Shows an estimate for these attempts, with what it assumes. */
export function Cost({ of: attempts, dollars }: { of: readonly Billable[]; dollars: number }) {
  const assumed = attempts.some(({ isFunction }) => isFunction) ? `, with functions at ${FUNCTION_MEMORY_MIB} MiB` : '';
  return (
    <span>
      About {formatCost(dollars)} <span className="muted">(us-east-1 estimate{assumed})</span>
    </span>
  );
}
