// What a build offers its users, as lists of lines. A later build must have every line of an earlier one.
import { output } from '../../hack/processes/processes.ts';
import { ref } from './manifests.ts';
import { programEnvironment } from './program.ts';

export const helpOf =
  (program: string) =>
  (...command: string[]) =>
    output(process.execPath, [program, ...command, '--help'], { env: programEnvironment() });

/** The subcommands and their flags, from `--help`: `diff`, `diff --output`, `diff -o`. */
export async function commandLineOf(help): Promise<string[]> {
  const flagsIn = (text: string) => (text.match(/^ {2}-\S+(?: --\S+)?/gm) ?? []).join(' ').match(/-[\w-]+/g);

  const overview = await help();
  const commands = overview.match(/(?<=^ {2})[a-z][a-z-]*(?= {2})/gm);
  const lines = [...commands, ...flagsIn(overview)];
  for (const command of commands.filter((name) => name !== 'help'))
    lines.push(...flagsIn(await help(command)).map((flag) => `${command} ${flag}`));
  return lines;
}

function fieldsIn(schema, path: string): string[] {
  const { type, properties = {}, required = [], items, additionalProperties } = schema;
  const element = items ?? additionalProperties;
  return [
    `${path}: ${type}`,
    ...(schema.enum ?? []).map((value) => `${path} may be ${value}`),
    ...('default' in schema ? [`${path} defaults to ${JSON.stringify(schema.default)}`] : []),
    ...(element ? fieldsIn(element, `${path}[]`) : []),
    ...Object.entries(properties).flatMap(([name, field]) => [
      ...(required.includes(name) ? [] : [`${path}.${name} is optional`]),
      ...fieldsIn(field, `${path}.${name}`),
    ]),
  ];
}

/** The names, columns and fields of the CRDs that the cluster has now. */
export async function apiOf({ client }): Promise<string[]> {
  const crds = await client.list(ref('CustomResourceDefinition'));
  return crds.flatMap(({ spec: { names, scope, versions } }) => [
    ...Object.values(names)
      .flat()
      .map((name) => `${scope} ${names.kind} is called ${name}`),
    ...versions
      .filter(({ served }) => served)
      .flatMap(({ name, schema, additionalPrinterColumns = [] }) => [
        ...additionalPrinterColumns.map((column) => `${name}/${names.kind} has the column ${column.name}`),
        ...fieldsIn(schema.openAPIV3Schema, `${name}/${names.kind}`),
      ]),
  ]);
}

/** The type of each metric, and the labels of those that have samples. */
export async function metricsOf({ metricsUrl }): Promise<string[]> {
  const lines = (await (await fetch(metricsUrl)).text()).split('\n');
  const labels = lines.flatMap((line) =>
    [...line.matchAll(/[{,](\w+)="/g)].map(([, label]) => `${line.split('{')[0]} has the label ${label}`),
  );
  return [...new Set([...lines.filter((line) => line.startsWith('# TYPE')), ...labels])];
}

export const lostSince = (earlier: string[], later: string[]) =>
  earlier.filter((line) => !later.includes(line));
