import type { SlotsView } from '../../../lib/client';
import { plural } from '../ui/format';
import { Time } from '../ui/time';

export function CatchUp({ owed: { count, more, from } }: { owed: NonNullable<SlotsView['owed']> }) {
  return (
    <strong>
      It catches up on {more && 'over '}
      {plural(count, 'date')}, from <Time at={from} />.
    </strong>
  );
}
