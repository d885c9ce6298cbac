import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { asRecorded, recipeOf } from '../../controllers/engine/model/revisions/recipe.ts';
import { trackNamed } from '../support/decisions.ts';

const repository = 'https://user:hidden-value@example.com/charts';
const helm = { chart: { repository, name: 'shop' } };

test.for([
  ['a chart', { helm }],
  ['a template', { generate: { list: [{}], template: { spec: { repository } } } }],
  ["a template's chart", { generate: { list: [{}], template: { spec: { helm } } } }],
])("a recipe has no login from the URL of %s, and gets today's back", ([, spec]) => {
  const track = trackNamed('app', { spec });
  const { id, data } = recipeOf(track, {}, { remotes: [], objects: [] });
  expect(gunzipSync(Buffer.from(data, 'base64')).toString()).not.toContain('hidden-value');
  const stored = { ...track, status: { recipes: { [id]: data } } };
  expect(asRecorded(stored, { revision: '1'.repeat(40), recipe: id }, 'rollback').spec).toMatchObject(spec);
});
