/** In bytes of bytecode that a function has run. V8's own figure is about 70,000. */
const BUDGET = 1_500_000;

/**
 * Node 20 optimises so eagerly that its compiler's threads take more from a process's first few hundred tasks than they
 * give. Later versions wait by themselves. Bytecode that was kept under other flags is refused, so call this before any is read.
 */
export function optimiseLater(): void {
  if (process.versions.node.startsWith('20.')) require('node:v8').setFlagsFromString(`--interrupt-budget=${BUDGET}`);
}
