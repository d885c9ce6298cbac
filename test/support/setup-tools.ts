import path from 'node:path';
import { ALL_TOOLS, toolsFolder } from '../../hack/control-plane/index.ts';

export async function setup() {
  process.env.PATH = [await toolsFolder(ALL_TOOLS), process.env.PATH].join(path.delimiter);
  // A kubectl or helm that a test runs without a kubeconfig must not find the user's.
  process.env.KUBECONFIG = '/nonexistent/kubeconfig';
}
