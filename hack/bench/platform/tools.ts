import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { output, shellQuoted } from '../../processes/processes.ts';
import { toolsFolder } from '../../tools/index.ts';
import { RENDER_TOOLS } from '../../tools/releases.ts';

type Program = (typeof RENDER_TOOLS)[number] | 'age-keygen';

/** The real helm, kustomize and sops, for the benchmark's own use, and behind scripts that count the controller's. */
export class Tools {
  private constructor(
    private readonly real: string,
    /** The folder of the scripts. */
    readonly counting: string,
  ) {}

  static async in(folder: string): Promise<Tools> {
    const tools = new Tools(await toolsFolder([...RENDER_TOOLS, 'age-keygen']), folder);
    mkdirSync(folder);
    writeFileSync(tools.#log, '');
    for (const name of RENDER_TOOLS) {
      const script = `echo ${name} >> ${shellQuoted(tools.#log)}\nexec ${shellQuoted(path.join(tools.real, name))} "$@"`;
      writeFileSync(path.join(folder, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    }
    return tools;
  }

  get #log(): string {
    return path.join(this.counting, 'runs');
  }

  run(program: Program, args: string[], cwd = this.counting): Promise<string> {
    return output(path.join(this.real, program), args, { cwd, env: { HOME: this.counting } });
  }

  /** The name of each tool that the controller runs from now on. */
  runs(): () => string[] {
    const all = () => readFileSync(this.#log, 'utf8').match(/\w+/g) ?? [];
    const before = all().length;
    return () => all().slice(before);
  }
}
