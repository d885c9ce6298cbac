// An ESLint rule against import cycles. eslint-plugin-import's own passes over imports of types, which tie files too.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import ts from 'typescript';

const imports = new Map();

const resolve = (file, specifier) => path.resolve(path.dirname(file), specifier);
const isOurs = (specifier) => /^\..*\.tsx?$/.test(specifier);

function importsOf(file) {
  if (!imports.has(file)) {
    const specifiers = ts
      .preProcessFile(readFileSync(file, 'utf8'))
      .importedFiles.map(({ fileName }) => fileName);
    imports.set(
      file,
      specifiers.filter(isOurs).map((specifier) => resolve(file, specifier)),
    );
  }
  return imports.get(file);
}

/** The shortest chain of imports from one file to another. */
function chain(from, to) {
  const chains = new Map([[from, [from]]]);
  for (const [file, files] of chains) {
    if (file === to) return files;
    for (const next of importsOf(file)) if (!chains.has(next)) chains.set(next, [...files, next]);
  }
  return undefined;
}

export const noCycles = {
  create: (context) => ({
    'ImportDeclaration, ExportNamedDeclaration[source], ExportAllDeclaration'(node) {
      const { filename, cwd } = context;
      const files = isOurs(node.source.value) && chain(resolve(filename, node.source.value), filename);
      const names = files && files.map((file) => path.relative(cwd, file));
      if (names) context.report({ node, message: `This import closes a cycle: ${names.join(' → ')}` });
    },
  }),
};
