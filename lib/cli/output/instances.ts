import type { InstanceView, RepairView } from '../../client';
import type { CommandContext } from '../context/context';
import { counted, notesOn, stateSpan } from './format';
import { sayHowToConfirm } from './preview';
import { type Columns, showTable } from './table';

export const INSTANCE_COLUMNS: Columns<InstanceView> = {
  task: ({ id }) => id,
  state: ({ state }) => stateSpan(state),
  tries: ({ tries }) => tries || undefined,
  notes: (instance) =>
    [...(instance.stale ? ['stale'] : []), ...notesOn(instance), ...(instance.error ? [instance.error] : [])].join(
      ', ',
    ),
};

export function reportRepair(context: CommandContext, repair: RepairView, dryRun = false): void {
  const { count, changes } = repair;
  context.report(repair, (out) => {
    showTable(out, changes, {
      task: ({ instance }) => instance,
      from: ({ from }) => stateSpan(from),
      to: ({ to }) => stateSpan(to),
      notes: ({ stopsContainer, version }) =>
        version ? `the latest version ${version} it` : stopsContainer ? 'stops its container' : undefined,
    });
    const listed = count > changes.length ? ` The first ${changes.length} are listed.` : '';
    const verb = dryRun ? 'would change. This was a dry run.' : 'changed.';
    out.say(count > 0 ? '\n' : '', `${counted(count, 'task')} ${verb}${listed}`);
  });
  if (dryRun) sayHowToConfirm(context, repair);
}
