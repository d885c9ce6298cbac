/** What there is to say about one Application or ApplicationSet. */
export class Notes {
  readonly faults = new Set<string>();
  readonly remarks = new Set<string>();

  /** The tracks would deploy something else, or have more rights. */
  fault(text: string): void {
    this.faults.add(text);
  }

  /** The tracks deploy the same, but behave otherwise. */
  remark(text: string): void {
    this.remarks.add(text);
  }

  add({ faults, remarks }: Notes): void {
    for (const text of faults) this.fault(text);
    for (const text of remarks) this.remark(text);
  }
}
