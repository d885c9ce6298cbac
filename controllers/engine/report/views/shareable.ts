import { LAST_APPLIED_ANNOTATIONS } from '../../../../api/v1alpha1/keys.ts';
import { withValue } from '../../../../internal/json-path.ts';
import { type Json, type JsonObject, stringAt } from '../../../../internal/json.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import { URL_FIELDS } from '../../model/revisions/recipe.ts';

/** The track without the credentials that its URL may hold, and without the records that repeat the URL. */
export function shareable(object: JsonObject): Json {
  const hidden = [
    ['metadata', 'managedFields'],
    ['status', 'recipes'],
    ...LAST_APPLIED_ANNOTATIONS.map((key) => ['metadata', 'annotations', key]),
  ];
  const urls = URL_FIELDS.map((path) => ['spec', ...path]);
  const start = urls.reduce<Json | undefined>((rest, path) => {
    const url = stringAt(rest, ...path);
    return url ? withValue(rest, path, displayUrl(url)) : rest;
  }, object);
  return hidden.reduce((rest, path) => withValue(rest, path, undefined), start) ?? null;
}
