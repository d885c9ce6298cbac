// The chart is the source of the installation. What it prints by default is kept in config, where kustomize and
// `gittrack install` read it without helm.
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { Command } from 'commander';
import { CONTROLLER_NAMESPACE } from '../../api/v1alpha1/installation.ts';
import { addControllerFlags } from '../../cmd/controller-flags.ts';
import { output } from '../processes/processes.ts';
import { toolsFolder } from '../tools/index.ts';

const CHART = fileURLToPath(new URL('../../config/chart', import.meta.url));

/** Folders of the chart's templates that config has too, each with the values that it is printed with. */
const FOLDERS: Record<string, string[]> = {
  manager: [],
  rbac: [],
  dashboard: [
    'dashboard.url=https://gittrack.example.com',
    'dashboard.issuer=https://login.example.com',
    'dashboard.clientId=gittrack',
  ],
};

/** The chart refuses any other, which would show only as a pod that crashes. */
export const controllerFlags = () =>
  addControllerFlags(new Command())
    .options.map((option) => option.name())
    .sort();

/** The text of each template in those folders, by its path in config. */
export async function printedTemplates(): Promise<Map<string, string>> {
  const helm = path.join(await toolsFolder(['helm']), 'helm');
  const files = new Map<string, string>();
  for (const [folder, values] of Object.entries(FOLDERS)) {
    const printed = await output(helm, [
      ...['template', 'gittrack', CHART, `--namespace=${CONTROLLER_NAMESPACE}`],
      ...values.map((value) => `--set=${value}`),
    ]);
    for (const document of printed.split(/^---\n/m)) {
      const [, file, text = ''] = /^# Source: gittrack\/templates\/(.*?)\n(.*)/s.exec(document) ?? [];
      if (file?.startsWith(`${folder}/`))
        files.set(file, [files.get(file) ?? [], `${text.trim()}\n`].flat().join('---\n'));
    }
  }
  return files;
}
