import { run } from '../../hack/processes/processes.ts';

/** A failed build leaves no dist/, which fails exactly the tests that run the program. */
export async function setup(project) {
  async function build() {
    const { stderr } = await run(process.execPath, ['--import=tsx', 'hack/build/main.ts'], {
      cwd: project.config.root,
    });
    if (stderr) console.error(stderr);
  }
  await build();
  project.onTestsRerun(build);
}
