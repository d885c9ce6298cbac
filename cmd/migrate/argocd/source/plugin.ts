// Puts the options of kustomize or helm in the place of a plugin that only runs one of them.
import { posix } from 'node:path';
import { parseArgs } from 'node:util';
import { at, type Json, type JsonObject, leaves, listAt, stringAt } from '../../../../internal/json.ts';
import { matchesWildcards, truncate } from '../../../../internal/text.ts';
import type { Job } from '../job.ts';
import type { Source } from '../schemas.ts';
import { withBuildEnvironment } from './build-environment.ts';
import type { Folder } from './place.ts';

const WORD = /(?:[^\s'"]+|'[^']*'|"[^"]*")+/g;
/** A track fetches a chart's dependencies by itself. */
const PREPARES =
  /^(set -\w+( pipefail)?|helm (dep|dependency|dependencies) (build|update|up)( .*)?|helm repo (add|update)\b.*)$/;

/** Only the plugin's container knows these. */
const FOREIGN_VARIABLE =
  /\$(?!\{?(ARGOCD_(ENV_|APP_(NAME|PROJECT_NAME|SOURCE_|REVISION))|KUBE_(API_VERSIONS|VERSION)))/;

const flag = { type: 'boolean' } as const;
const text = { type: 'string' } as const;
const texts = { type: 'string', multiple: true } as const;
const KUSTOMIZE_FLAGS = { 'enable-helm': flag, 'helm-command': text, 'load-restrictor': text, reorder: text };
const HELM_FLAGS = {
  'api-versions': { ...texts, short: 'a' },
  'dependency-update': flag,
  'include-crds': flag,
  'kube-version': text,
  'name-template': text,
  namespace: { ...text, short: 'n' },
  'release-name': flag,
  set: texts,
  'set-string': texts,
  'skip-tests': flag,
  values: { ...texts, short: 'f' },
};

/** Each command as its words. Undefined for a script that does more than run one after the other. */
function commandsOf(step: Json | undefined, fill: (text: string) => string): string[][] | undefined {
  const words = [...leaves(at(step, 'command')), ...leaves(at(step, 'args'))];
  const [program = '', option = '', script = ''] = words;
  if (!/^(ba)?sh$/.test(posix.basename(program)) || !/^-\w*c$/.test(option))
    return words.length > 0 ? [words] : [];
  const lines = script
    .replaceAll('\\\n', ' ')
    .split(/&&|[;\n]/)
    .filter((line) => /^\s*[^\s#]/.test(line));
  if (lines.some((line) => /[|<>&`\\*]|\$\{\w*[^\w}]/.test(line) || FOREIGN_VARIABLE.test(line)))
    return undefined;
  // The shell splits what a variable outside quotes gives.
  const unquoted = (word: string) =>
    word
      .replace(
        /'([^']*)'|"([^"]*)"|[^'"]+/g,
        (bare, single?: string, double?: string) =>
          single ?? (double === undefined ? fill(bare).replace(/\s+/g, '\0') : fill(double)),
      )
      .split('\0');
  return lines.map((line) => (line.match(WORD) ?? []).flatMap(unquoted).filter(Boolean));
}

const isHere = (paths: string[]) => paths.every((path) => posix.join(path, '.') === '.');

/** A source's options have their variables filled in once more. */
const literal = (value: string) => value.replaceAll('$', '$$$$');

/** It throws on a flag that is not listed. */
function optionsOf([program = '', verb, ...args]: string[]): Pick<Source, 'helm' | 'kustomize'> | undefined {
  const command = `${posix.basename(program)} ${verb ?? ''}`;
  if (command === 'kustomize build' || command === 'kubectl kustomize') {
    const { positionals } = parseArgs({ args, options: KUSTOMIZE_FLAGS, allowPositionals: true });
    return isHere(positionals) ? { kustomize: {} } : undefined;
  }
  if (command !== 'helm template') return undefined;
  const { values, positionals } = parseArgs({ args, options: HELM_FLAGS, allowPositionals: true });
  const parametersOf = (assignments: string[] = [], forceString: boolean) =>
    assignments
      .flatMap((list) => list.split(/,(?=[^,{}=]+=)/))
      .map((one) => ({
        name: one.replace(/=.*/s, ''),
        value: literal(one.replace(/^[^=]*=/, '')),
        forceString,
      }));
  const helm = {
    releaseName: positionals.at(-2) ?? values['name-template'] ?? 'release-name',
    namespace: values.namespace,
    valueFiles: values.values?.map(literal),
    kubeVersion: values['kube-version'],
    apiVersions: values['api-versions'],
    parameters: [...parametersOf(values.set, false), ...parametersOf(values['set-string'], true)],
    skipCrds: !values['include-crds'],
  };
  return positionals.length <= 2 && isHere(positionals.slice(-1)) ? { helm } : undefined;
}

function definitionFor({ argo }: Job, name: string | undefined): JsonObject | undefined {
  const [first, ...others] = argo.plugins.filter((one) => {
    const parts = [stringAt(one, 'metadata', 'name'), stringAt(one, 'spec', 'version')];
    return name ? [parts[0], parts.join('-')].includes(name) : at(one, 'spec', 'discover');
  });
  const nameOf = (one: JsonObject | undefined) => stringAt(one, 'metadata', 'name');
  return others.every((other) => nameOf(other) === nameOf(first)) ? first : undefined;
}

/** Whether a plugin claims the folder by the names of its files. */
export const isDiscovered = ({ argo }: Job, { names }: Folder) =>
  argo.plugins.some(({ spec }) => {
    const globs = [
      stringAt(spec, 'discover', 'fileName') ?? [],
      stringAt(spec, 'discover', 'find', 'glob') ?? [],
    ].flat();
    return globs.some((glob) => {
      const pattern = glob.replace(/^\.\//, '');
      return names.some((name) =>
        pattern.includes('**')
          ? matchesWildcards(pattern.replaceAll('**/', '*'), name)
          : pattern.split('/').length === name.split('/').length && matchesWildcards(pattern, name),
      );
    });
  });

/** Undefined where the plugin does more, or is not known. The notes then say so. */
export function withoutPlugin(job: Job, source: Source, field: string): Source | undefined {
  const { plugin, ...rest } = source;
  const name = stringAt(plugin, 'name');
  const definition = definitionFor(job, name);
  const variables = new Map(
    listAt(plugin, 'env').map((entry) => [
      `ARGOCD_ENV_${stringAt(entry, 'name') ?? ''}`,
      withBuildEnvironment(job, source, stringAt(entry, 'value') ?? '', `${field}.plugin.env`),
    ]),
  );
  const fill = (word: string) => withBuildEnvironment(job, source, word, `${field}.plugin`, variables);
  const steps = ['init', 'generate'].map((step) => commandsOf(at(definition, 'spec', step), fill));
  const [command, other] = steps
    .flatMap((commands) => commands ?? [])
    .filter((words) => !PREPARES.test(words.join(' ')));
  let options;
  try {
    options =
      command && !other && !steps.includes(undefined) && !at(plugin, 'parameters') && optionsOf(command);
  } catch {
    // The note below covers it.
  }
  if (options && options.helm) {
    // Git may have the Application, and only the cluster the plugin's flags.
    if (job.live && options.helm.parameters?.length) job.isFromGit = false;
    if (!options.helm.namespace)
      job.notes.remark(
        "its plugin gives helm no --namespace, and the track gives the destination's: check what the chart makes of that",
      );
  }
  if (options) return { ...rest, ...options };
  const title = name ? `the plugin ${truncate(name, 100)}` : 'a plugin';
  job.notes.fault(
    definition
      ? `${field} needs ${title}, which does more than run kustomize or helm with the usual flags: commit its output, or push that as an OCI artifact`
      : `${field} needs ${title}, whose definition was not found: ${job.live ? 'put it in a ConfigMap beside argocd-cm' : 'convert on the cluster'}`,
  );
  return undefined;
}
