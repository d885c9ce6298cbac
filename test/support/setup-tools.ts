import path from 'node:path';
import { findOnPath } from '../../hack/processes/processes.ts';
import { toolsFolder } from '../../hack/tools/index.ts';
import { CONTROL_PLANE_TOOLS, RENDER_TOOLS, TEST_TOOLS } from '../../hack/tools/releases.ts';

/** Nearly every Linux has these, and conda-forge's package of them brings all of Python. */
const isInBaseSystem = (tool: string) => ['script', 'unshare'].includes(tool) && findOnPath(tool);

export async function setup() {
  const folder = await toolsFolder([...CONTROL_PLANE_TOOLS, ...RENDER_TOOLS]);
  await toolsFolder(TEST_TOOLS.filter((tool) => !isInBaseSystem(tool))).catch((error) =>
    console.error(`${error.message}\nA test that needs a missing program fails, unless the PATH has it.`),
  );
  process.env.PATH = [folder, process.env.PATH].join(path.delimiter);
  // A kubectl or helm that a test runs without a kubeconfig must not find the user's.
  process.env.KUBECONFIG = '/nonexistent/kubeconfig';
}
