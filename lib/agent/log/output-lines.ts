import { LIMITS } from '../../spec/limits';

/** Stands for whatever was printed before the marker on its line. */
export const EARLIER_TEXT = '… ';

/**
 * Picks out of one stream the lines that hold the marker, however long they are and in bounded memory. Each is cut a
 * little past the most that an output may be, so that it is still refused as too large.
 */
export class OutputLines {
  private readonly sought: string;
  /** Until the marker is found, only as much of the line's end as could be the marker's start. */
  private held = '';
  private isMarked = false;
  private hasEarlierText = false;

  constructor(
    marker: string,
    private readonly found: (line: string) => void,
  ) {
    this.sought = `${marker} `;
  }

  /** Adds text that holds no newline to the current line. */
  add(text: string): void {
    if (this.isMarked) {
      if (this.held.length <= this.sought.length + LIMITS.agentOutputBytes + 1) this.held += text;
      return;
    }
    const joined = this.held + text;
    const at = joined.indexOf(this.sought);
    this.isMarked = at >= 0;
    this.held = joined.slice(this.isMarked ? at : -this.sought.length);
    this.hasEarlierText ||= this.held.length < joined.length;
  }

  endLine(): void {
    if (this.isMarked) {
      const line = this.held.replace(/\r$/, '').slice(0, this.sought.length + LIMITS.agentOutputBytes + 1);
      this.found((this.hasEarlierText ? EARLIER_TEXT : '') + line);
    }
    [this.held, this.isMarked, this.hasEarlierText] = ['', false, false];
  }
}
