import { assemble, indexOf } from '../../internal/render/delta.ts';
import { formatNotice } from '../../internal/render/notices.ts';
import { render } from '../../internal/render/render.ts';
import { digest } from '../../internal/text.ts';

export const link = (target) => ({ type: 'symlink', content: target });
export const submodule = { type: 'submodule', content: '' };

export const configMap = (name, value = 'v') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  key: ${value}\n`;

/** A FileTree in memory with ids by content, as in Git. `|` in a path is a slash within one name. */
export function treeOf(files) {
  const objects = new Map();
  const store = (type, value, text) => {
    const id = digest(`${type} ${text}`);
    objects.set(id, value);
    return id;
  };
  const folder = (members) => {
    const entries = [...new Set(members.map(([names]) => names[0]))].map((first) => {
      const below = members
        .filter(([names]) => names[0] === first)
        .map(([names, file]) => [names.slice(1), file]);
      const name = first.replaceAll('|', '/');
      const [rest, file] = below[0];
      if (rest.length > 0) return { name, type: 'directory', id: folder(below) };
      const bytes = Buffer.from(file.type ? file.content : file);
      return { name, type: file.type ?? 'file', id: store('blob', bytes, bytes.toString('latin1')) };
    });
    return store('tree', entries, JSON.stringify(entries));
  };
  const calls = { list: 0, read: 0 };
  return {
    calls,
    rootId: folder(Object.entries(files).map(([path, file]) => [path.split('/'), file])),
    list: async (id) => (calls.list++, objects.get(id)),
    read: async (id) => (calls.read++, objects.get(id)),
  };
}

/** Renders as the controller does, with both directions cloned as between threads. */
export async function renderTree(tree, { surroundings, ...options } = {}, previous = undefined) {
  const helm = { releaseName: 'demo', namespace: 'default', ...options.helm };
  const known = previous && structuredClone(indexOf(previous));
  return assemble(
    structuredClone(await render(tree, { subPath: '', ...options, helm }, known, surroundings)),
    previous,
  );
}

export const renderFiles = (files, options = {}, previous = undefined) =>
  renderTree(treeOf(files), options, previous);
export const namesOf = (rendering) => rendering.manifests.map((manifest) => manifest.name);
export const objectsOf = (rendering) => rendering.manifests.map((manifest) => JSON.parse(manifest.json));
export const problemsOf = (rendering) => rendering.problems.map(formatNotice).join('\n');
