import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { isObject, type Json, parseJson } from '../internal/json.ts';
import { assemble } from '../internal/manifests/delta.ts';
import { directoryTree, findCheckout } from '../internal/manifests/directory-tree.ts';
import { findDuplicates } from '../internal/manifests/duplicates.ts';
import { formatNotice } from '../internal/manifests/notices.ts';
import { render } from '../internal/manifests/render.ts';
import { toYaml } from '../internal/manifests/yaml.ts';
import { printable } from '../internal/text.ts';

/** Prints what a folder declares. With any error it prints no object, so a pipe never applies half of them. */
export async function run(directory: string, options: { output: 'yaml' | 'json' }): Promise<number> {
  const report = (line: string) => process.stderr.write(`${printable(line)}\n`);
  if (!existsSync(directory)) {
    report(`error: ${directory} does not exist`);
    return 1;
  }
  const { root, subPath } = await findCheckout(directory);
  const helm = { releaseName: 'release-name', namespace: 'default' };
  const { manifests, ignored, problems } = assemble(await render(directoryTree(root), { subPath, helm }));

  // Paths as the user would type them, which an editor can open.
  const fromHere = <T extends { file: string }>(found: T): T => ({
    ...found,
    file: join(directory, relative(join(root, subPath), join(root, found.file))),
  });
  const errors = [...problems.map(fromHere), ...findDuplicates(manifests.map(fromHere))];
  for (const notice of ignored) report(`ignored: ${formatNotice(fromHere(notice))}`);
  for (const notice of errors) report(`error: ${formatNotice(notice)}`);
  if (errors.some(({ message }) => message.includes('outside the repository'))) {
    report(`note: the repository's root was taken to be ${root}`);
  }
  if (errors.length > 0) return 1;

  const items = manifests.map((manifest) => parseJson(manifest.json));
  const text =
    options.output === 'json'
      ? `${indentedJson({ apiVersion: 'v1', kind: 'List', items })}\n`
      : items.map(toYaml).join('---\n');
  await new Promise((written) => process.stdout.write(text, written));
  return 0;
}

/** JSON.stringify refuses bigints, and leaves the control characters that some terminals obey. */
function indentedJson(value: Json, indent = '\n'): string {
  if (typeof value === 'bigint') return String(value);
  const inner = `${indent}  `;
  const block = (open: string, members: string[], close: string) =>
    members.length === 0 ? open + close : open + inner + members.join(`,${inner}`) + indent + close;
  if (Array.isArray(value))
    return block(
      '[',
      value.map((item) => indentedJson(item, inner)),
      ']',
    );
  if (!isObject(value)) return printable(JSON.stringify(value));
  const members = Object.entries(value).map(
    ([key, member]) => `${indentedJson(key)}: ${indentedJson(member ?? null, inner)}`,
  );
  return block('{', members, '}');
}
