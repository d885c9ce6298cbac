// Guesses what a folder declares where it cannot be rendered.
import { posix } from 'node:path';
import type { RenderEnvironment } from '../../controllers/engine/index.ts';
import { memoized, remembered } from '../../internal/remember.ts';
import { KUSTOMIZATION_NAMES } from '../../internal/render/kustomize/fields.ts';
import type { Snapshot } from '../../internal/sources/types.ts';

/** Paths start at the repository's root. */
export interface Files {
  list: (folder: string) => Promise<string[] | undefined>;
  read: (path: string) => Promise<string | undefined>;
}

const filesBy = memoized((sources: RenderEnvironment['sources']) =>
  memoized((snapshot: Snapshot): Files => {
    const [lists, texts] = [
      new Map<string, ReturnType<Files['list']>>(),
      new Map<string, ReturnType<Files['read']>>(),
    ];
    return {
      list: (folder) => remembered(lists, folder, () => sources.listFiles(snapshot, folder)),
      read: (path) => remembered(texts, path, () => sources.readText(snapshot, path)),
    };
  }),
);

/** Each is read once. */
export const filesOf = (sources: RenderEnvironment['sources'], snapshot: Snapshot) =>
  filesBy(sources)(snapshot);

/** The files of the folder, and of what its kustomizations name outside it. */
export async function* textsIn(files: Files, folder: string): AsyncGenerator<{ path: string; text: string }> {
  const places = new Set([folder]);
  for (const place of places)
    for (const name of (await files.list(place).catch(() => undefined)) ?? ['']) {
      const path = posix.join(place, name);
      const text = /\.(ya?ml|json|tpl|env)$/i.test(path) && (await files.read(path).catch(() => undefined));
      if (!text) continue;
      yield { path, text };
      if (KUSTOMIZATION_NAMES.includes(posix.basename(path)))
        for (const [outside] of text.matchAll(/\.\.\/[^\s"',\]]*/g))
          places.add(posix.join(posix.dirname(path), outside));
    }
}

/** Whether one of those files has the pattern. */
export async function mentions(files: Files, folder: string, pattern: RegExp): Promise<boolean> {
  for await (const { text } of textsIn(files, folder)) if (pattern.test(text)) return true;
  return false;
}
