import { readdir, readFile } from 'node:fs/promises';
import path from 'node:path';
import { parseJson, stringAt } from '../../internal/json.ts';

async function noticeOf(folder: string): Promise<string> {
  const manifest = parseJson(await readFile(path.join(folder, 'package.json'), 'utf8'));
  const field = (name: string) => stringAt(manifest, name) ?? '';
  const files = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice|copying)/i.test(file)).sort();
  const texts = await Promise.all(files.map((file) => readFile(path.join(folder, file), 'utf8')));
  if (texts.length === 0) {
    if (!field('license')) throw new Error(`${folder} is bundled, but states no licence.`);
    const author = stringAt(manifest, 'author', 'name') ?? (field('author') || 'its authors');
    texts.push(`By ${author}. The package holds no licence file.`);
  }
  return [`${field('name')} ${field('version')} (${field('license') || 'see below'})`, ...texts]
    .map((text) => text.trim())
    .join('\n\n');
}

/** The licences of the packages that these files belong to. A bundle must carry them, as the packages would. */
export async function licenceNotices(root: string, files: string[]): Promise<string> {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const notices = await Promise.all([...folders].map((folder) => noticeOf(path.resolve(root, folder))));
  const parts = ['The program in this folder includes these packages.', ...new Set(notices.sort())];
  return `${parts.join(`\n\n${'-'.repeat(80)}\n`)}\n`;
}
