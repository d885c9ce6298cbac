import { redact } from '../../internal/redact.ts';

/** What there is to say about one unit. */
export class Notes {
  readonly faults = new Set<string>();
  readonly remarks = new Set<string>();

  get converted(): boolean {
    return this.faults.size === 0;
  }

  /** The tracks would deploy something else, have more rights, or not work. */
  fault(text: string): void {
    this.faults.add(text);
  }

  /** The tracks deploy the same, but behave otherwise. */
  remark(text: string): void {
    this.remarks.add(text);
  }

  /** Takes over the notes of a part. */
  include({ faults, remarks }: Notes, reword = (text: string) => text): void {
    for (const text of faults) this.fault(reword(text));
    for (const text of remarks) this.remark(reword(text));
  }

  /** The faults come first. A message about a URL or a path may quote a variable's value. */
  list(secrets: Iterable<string> = []): string[] {
    const hidden = [...secrets];
    return [...this.faults, ...this.remarks].map((text) => redact(text, hidden));
  }
}
