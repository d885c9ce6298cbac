import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

import { noCycles } from './hack/eslint-no-cycles.js';

/** Forbids the files under `folder` to import from the folders in `banned`, which are patterns. */
function layer(folder, banned) {
  const regex = `^(\\.\\./)+(${banned.join('|')})(/|\\.ts$)`;
  const message = `${folder} may not import this: see docs/internals/architecture.md.`;
  return {
    files: [`${folder}/**/*.{ts,tsx}`],
    rules: { 'no-restricted-imports': ['error', { patterns: [{ regex, message }] }] },
  };
}

/** A layer of the engine imports only from those `below` it, and from no reconciler. */
function engineLayer(name, below, banned = []) {
  const others = ['model', 'render', 'plan', 'apply', 'report', 'index'].filter(
    (other) => ![name, ...below].includes(other),
  );
  return layer(`controllers/engine/${name}`, [
    ...others,
    'shared',
    'gittrack',
    'gittrackobject',
    'remote',
    'manager',
    ...banned,
    ...outer,
  ]);
}

const browserGlobals = [
  'close',
  'closed',
  'confirm',
  'document',
  'event',
  'history',
  'length',
  'location',
  'name',
  'open',
  'origin',
  'parent',
  'print',
  'self',
  'status',
  'stop',
  'top',
  'window',
];
const outer = ['cmd', 'hack', 'test'];
/** All of the engine but its entry point. */
const engineLayers = '(controllers/)?engine/(model|render|plan|apply|report)';
/** The parts of `internal` that send requests, run programs or read a clock. */
const impure = [
  'internal/cloud/(?!hosts)[\\w-]+',
  'internal/kube/(client|connection|election|events|informer|objects|watch)',
  'internal/net',
  'internal/notify/(?!types)[\\w-]+',
  'internal/runtime/(?!multimap)[\\w-]+',
  'internal/sources/(?!remote\\.ts|git/(references|url))[\\w/-]+',
  'internal/webhook',
];

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  {
    files: ['**/*.js'],
    languageOptions: { globals: { process: 'readonly', console: 'readonly', URL: 'readonly' } },
  },
  { files: ['test/**/*.ts', '*.ts'], extends: [ts.configs.recommended] },
  {
    files: ['{api,cmd,controllers,hack,internal}/**/*.{ts,tsx}'],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { gittrack: { rules: { 'no-cycles': noCycles } } },
    rules: {
      'gittrack/no-cycles': 'error',
      '@typescript-eslint/consistent-type-assertions': ['error', { assertionStyle: 'never' }],
      // It refuses `return log.info(…)` as an early exit, and `await sleep(…)` as a loop's step.
      '@typescript-eslint/no-confusing-void-expression': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  {
    // It is the only call of isomorphic-git that gives an object's raw bytes.
    files: ['internal/sources/git/store/pack.ts'],
    rules: { '@typescript-eslint/no-deprecated': ['error', { allow: ['readObject'] }] },
  },
  {
    // winston's types for transports, and openpgp's for keys, do not show the rule which class they extend.
    files: ['internal/runtime/log.ts', 'internal/sources/git/signatures/openpgp.ts'],
    rules: { '@typescript-eslint/no-unsafe-class-instance-assignment': 'off' },
  },
  {
    // tsconfig.json has the browser's types for the dashboard's page. Elsewhere, these names are slips.
    files: ['{api,cmd,hack,internal}/**/*.ts', 'controllers/**/*.ts'],
    ignores: ['cmd/ui/page/**', 'hack/bench/ui/**'],
    rules: { 'no-restricted-globals': ['error', ...browserGlobals] },
  },
  layer('api', ['internal', 'controllers', ...outer]),
  layer('internal', ['api', 'controllers', ...outer]),
  layer('controllers', outer),
  engineLayer('model', [], impure),
  engineLayer('render', ['model']),
  engineLayer('plan', ['model'], impure),
  engineLayer('apply', ['model']),
  engineLayer('report', ['model', 'plan'], impure),
  {
    files: ['controllers/**/*.ts'],
    rules: {
      'no-restricted-globals': ['error', 'performance', ...browserGlobals],
      'no-restricted-syntax': [
        'error',
        {
          selector:
            'NewExpression[callee.name=Date][arguments.length=0], MemberExpression[object.name=Date][property.name=now]',
          message: 'Take the time as an argument, or from internal/runtime/clock.ts.',
        },
      ],
    },
  },
  {
    files: ['controllers/engine/{model,plan,report}/**/*.ts'],
    rules: {
      'no-restricted-globals': ['error', 'performance', 'process', 'setTimeout', 'fetch', ...browserGlobals],
    },
  },
  {
    // They name the type of the client, and send nothing.
    files: ['controllers/engine/model/{cluster,principal}.ts'],
    rules: { 'no-restricted-imports': 'off' },
  },
  {
    files: ['controllers/**/*.ts'],
    // These two read what the API server has stored.
    ignores: ['controllers/shared/watches/caches.ts', 'controllers/gittrack/source/neighbours.ts'],
    rules: {
      'no-restricted-properties': [
        'error',
        { object: 'Principal', property: 'person', message: 'Act for a stored track, or take a principal.' },
        { object: 'fromApiServer', message: 'Take stored tracks and children from the inventory.' },
      ],
    },
  },
  layer('controllers/shared', [engineLayers, 'gittrack', 'gittrackobject', 'manager', ...outer]),
  layer('controllers/gittrack', [engineLayers, 'gittrackobject', 'manager', ...outer]),
  layer('controllers/gittrackobject', [engineLayers, 'gittrack', 'manager', ...outer]),
  layer('controllers/remote', [engineLayers, 'gittrack', 'gittrackobject', 'manager', ...outer]),
  layer('controllers/manager', [engineLayers, ...outer]),
  layer('cmd', [engineLayers, 'controllers/(gittrack|gittrackobject|remote|shared)', 'hack', 'test']),
);
