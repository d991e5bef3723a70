/** Unlike a plain `Omit`, it keeps the members of a union apart. */
type Merged<A, B> = A extends unknown ? Omit<A, keyof B> & B : never;

/**
 * The same as `{ ...base, ...more }`, for code that runs for every task. On Node 20, adding a field after a leading
 * spread takes twenty times as long as this, and gives each result a hidden class of its own, which slows its readers.
 * It assigns, so it is not for keys that a user chose, which could be `__proto__`.
 */
export function merged<A extends object, B extends object>(base: A, more: B): Merged<A, B> {
  return Object.assign<object, object, object>({}, base, more) as Merged<A, B>;
}
