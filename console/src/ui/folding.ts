import { useCallback, useState } from 'react';

/** The ids of what is folded, and a function that folds or unfolds one. */
export function useFolding(atFirst: () => Iterable<string> = () => []): [ReadonlySet<string>, (id: string) => void] {
  const [closed, setClosed] = useState<ReadonlySet<string>>(() => new Set(atFirst()));
  const toggle = useCallback((id: string) => {
    setClosed((last) => {
      const changed = new Set(last);
      if (!changed.delete(id)) changed.add(id);
      return changed;
    });
  }, []);
  return [closed, toggle];
}
