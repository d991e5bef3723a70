/** Local mode sets this to a folder in which a synthesis may keep what would speed up the next. */
export const LOCAL_CACHE_VARIABLE = 'LEEWARD_LOCAL_CACHE';
