import type { DescribedTask, Finding, Place } from './description';

/** What is to be said about one DAG, or about a file that gave none. */
export class Report {
  readonly findings: Finding[];

  constructor(
    readonly dagId: string | undefined,
    readonly place: Place,
    findings: readonly Finding[],
  ) {
    this.findings = [...findings];
  }

  get isRefused(): boolean {
    return this.findings.some(({ kind }) => kind === 'refusal');
  }

  differ(message: string, task?: { readonly id?: string; readonly place: Place }): void {
    this.findings.push({ kind: 'difference', ...(task?.place ?? this.place), task: task?.id, message });
  }

  refuse(message: string, task?: DescribedTask): void {
    this.findings.push({ kind: 'refusal', ...(task?.place ?? this.place), task: task?.id, message });
  }

  /** One line for each thing found. What many tasks share, as through `default_args`, is said once. */
  lines(kind: Finding['kind']): string[] {
    const byMessage = new Map<string, Finding[]>();
    for (const finding of this.findings.filter((each) => each.kind === kind))
      byMessage.get(finding.message)?.push(finding) ?? byMessage.set(finding.message, [finding]);
    return [...byMessage.values()].map(([first, ...others]) => {
      const { file, line, task, message } = first as Finding;
      const more = others.length > 0 ? ` and ${others.length} more` : '';
      return `${file}${line ? `:${line}` : ''}${task ? `, task "${task}"` : ''}${more}: ${message}`;
    });
  }
}
