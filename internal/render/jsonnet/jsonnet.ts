// Renders a folder's .jsonnet files in one run of the program, beside its plain manifests.
import { join as joinOnDisk, posix } from 'node:path';
import { canonicalJson, type Json, listAt, tryParseJson } from '../../json.ts';
import type { RenderContext } from '../context.ts';
import { LIMITS, MIB } from '../limits.ts';
import { isMeantAsManifest } from '../manifests/objects.ts';
import { readOutput } from '../manifests/reader.ts';
import { Fault, findings, inFile, mergeFindings } from '../notices.ts';
import { readAllPlain } from '../plain/plain.ts';
import { Checkout } from '../tools/checkout.ts';
import { redactComplaint } from '../tools/complaint.ts';
import { runTool } from '../tools/tool.ts';
import { inside, type Item, join } from '../tree/repository.ts';
import type { Findings, JsonnetVariable } from '../types.ts';
import { Imports, OWN_FOLDER } from './imports.ts';

const MAIN = join(OWN_FOLDER, 'main');
// The program takes any argument that begins with a dash apart.
const NAMES = { extVars: /^[^=\0-][^=\0]*$/, tlas: /^[A-Za-z_]\w*$/ };
const PLACE = /(?:^|\t|ERROR: )([^\t\n:]+):\(?(\d+):\d+/gm;

function librariesOf({ options }: RenderContext): string[] {
  return (options.jsonnet?.libs ?? []).map((path, index) => {
    const folder = inside('', path.replace(/^\/+/, ''));
    if (folder === undefined)
      throw new Fault(`jsonnet.libs[${index}] is outside the repository; give it from the root`);
    return folder;
  });
}

/** Each value goes into a file, since other processes can read a command line. Of two namesakes, the last counts. */
async function addVariables(field: keyof typeof NAMES, checkout: Checkout, imports: Imports) {
  const byName = new Map<string, JsonnetVariable & { file: string }>();
  for (const [index, variable] of (checkout.context.options.jsonnet?.[field] ?? []).entries()) {
    const file = `jsonnet.${field}[${index}]`;
    if (!NAMES[field].test(variable.name)) throw new Fault(`${file} has a name that Jsonnet does not allow`);
    checkout.files.set(join(OWN_FOLDER, file), Buffer.from(variable.value));
    if (variable.code) await imports.scan(variable.value, OWN_FOLDER, file);
    byName.set(variable.name, { ...variable, file });
  }
  return [...byName.values()];
}

/** Gives a list with the value of each file. As the program would, it calls one that is a function. */
function mainOf(files: string[], tlas: (JsonnetVariable & { file: string })[]): string {
  const passed = tlas.map(({ name, code, file }) => `${name}=${code ? 'import' : 'importstr'} '${file}'`);
  const values = files.map((file) => `run(import ${JSON.stringify(`../${file}`)})`);
  return `local run(value) = if std.isFunction(value) then value(${passed.join(', ')}) else value;\n[${values.join(',\n')}]`;
}

/** Only the first line of the error is shown. The others quote the source, and those of std.trace anything. */
function explain(complaint: string, { context, files }: Checkout): Fault {
  if (
    /^(fatal error|runtime): .*(out of memory|cannot allocate)|^FATAL ERROR: a memory|std::bad_alloc/m.test(
      complaint,
    )
  )
    return new Fault(
      `jsonnet needs more than ${LIMITS.jsonnetBytes / MIB} MiB of memory; split the files among several paths`,
    );
  const text = complaint
    .replaceAll(`${OWN_FOLDER}/../`, '')
    .replaceAll(`${OWN_FOLDER}/`, '')
    .replace(/^TRACE: .*\n/gm, '');
  const error = text.slice(Math.max(text.search(/^(RUNTIME|STATIC) ERROR: /m), 0));
  const [place] = [...error.matchAll(PLACE)].flatMap(([, path = '', line]) => {
    const file = posix.normalize(path);
    return files.has(file) ? { file, line: Number(line) } : [];
  });
  const cause = error
    .replace(/\n[^]*/, '')
    .replace(/^(RUNTIME|STATIC) ERROR: /, '')
    .replace(/(\(?STRING_\w+|(?:Unexpected|Did not expect):? "|got ").*/, 'a string');
  const message = redactComplaint(cause, [...context.secrets], files.keys());
  return Object.assign(new Fault(`jsonnet failed: ${message}`, { ...place }), { quotesTool: true });
}

async function evaluate(context: RenderContext, files: string[], libraries: string[]): Promise<Json[]> {
  const checkout = new Checkout(context);
  const imports = new Imports(checkout, libraries);
  const extVars = await addVariables('extVars', checkout, imports);
  checkout.files.set(MAIN, Buffer.from(mainOf(files, await addVariables('tlas', checkout, imports))));
  for (const file of files)
    if (!(await imports.add(file, true))) throw new Fault(`the name ${OWN_FOLDER} is reserved`, { file });
  await imports.complete();
  const { code, output, complaint } = await runTool('jsonnet', checkout, (root) => ({
    args: [
      ...libraries.flatMap((folder) => ['--jpath', joinOnDisk(root, folder)]),
      ...extVars.flatMap(({ name, code, file }) => [
        code ? '--ext-code-file' : '--ext-str-file',
        `${name}=${joinOnDisk(root, OWN_FOLDER, file)}`,
      ]),
      joinOnDisk(root, MAIN),
    ],
    // Go then collects its garbage before it reaches the limit.
    env: { GOMEMLIMIT: String(0.75 * LIMITS.jsonnetBytes), GOMAXPROCS: '2' },
    memoryBytes: LIMITS.jsonnetBytes,
  }));
  if (code !== 0) throw explain(complaint, checkout);
  const values = listAt(tryParseJson(output.toString()));
  if (values.length !== files.length)
    throw new Fault('jsonnet printed no list of values; check which program has that name');
  return values;
}

/** `if` with no `else` gives null. Anything else that is no object is an error: to pass it over would prune. */
function objectsIn(value: Json, depth = 0): Json[] {
  if (depth > LIMITS.nesting) throw new Fault(`lists are nested more than ${LIMITS.nesting} deep`);
  if (Array.isArray(value)) return value.flatMap((item) => objectsIn(item, depth + 1));
  if (value === null) return [];
  if (typeof value === 'object' && isMeantAsManifest(value)) return [value];
  throw new Fault(
    'it gives something other than Kubernetes objects; make it an object or a list of them, as std.objectValues does, or name a library .libsonnet',
  );
}

export async function renderJsonnet(context: RenderContext, start: Item): Promise<Findings> {
  const { subPath } = context.options;
  const files: string[] = [];
  const folders = librariesOf(context);
  const parts = [
    await readAllPlain(context, start, { name: /\.jsonnet$/, onFound: (file) => files.push(file), folders }),
  ];
  if (files.length === 0) return parts[0] ?? findings();
  // As in Argo CD, the track's own folder is a library too.
  const ownFolder = start.type === 'file' ? subPath.replace(/\/?[^/]*$/, '') : subPath;
  const values = await evaluate(context, files, [ownFolder, ...folders]);
  for (const [index, file] of files.entries()) {
    const objects = await inFile(file, () => objectsIn(values[index] ?? null));
    const text = objects.map((object) => canonicalJson(object)).join('\n---\n');
    parts.push(
      await readOutput(
        Buffer.from(text),
        () => ({ file }),
        () => file,
        context,
      ),
    );
  }
  return mergeFindings(parts);
}
