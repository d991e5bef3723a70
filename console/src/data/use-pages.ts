import { keepPreviousData, useInfiniteQuery } from '@tanstack/react-query';
import type { Page, PageRequest } from '../../../lib/client';
import { LIST_MS } from './query-client';

export function usePages<Item>(
  queryKey: readonly unknown[],
  read: (page: PageRequest) => Promise<Page<Item>>,
  { limit = 100, everyMs = LIST_MS, keepPrevious = false } = {},
) {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => read({ limit, after: pageParam || undefined }),
    initialPageParam: '',
    getNextPageParam: (page) => page.next,
    select: itemsOf<Item>,
    placeholderData: keepPrevious ? keepPreviousData : undefined,
    // A refresh reads every loaded page, so a long list refreshes less often and costs the same.
    refetchInterval: ({ state }) => everyMs * (state.data?.pages.length ?? 1),
  });
}

export type Pages<Item> = ReturnType<typeof usePages<Item>>;

function itemsOf<Item>({ pages }: { pages: Page<Item>[] }): Item[] {
  return pages.flatMap((page) => page.items);
}
