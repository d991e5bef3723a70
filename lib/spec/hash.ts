import { hash } from 'node:crypto';

/** 32 hex digits of SHA-256. */
export function hashOf(text: string): string {
  return hash('sha256', text).slice(0, 32);
}
