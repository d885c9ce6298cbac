// Puts the chosen images into an object or a chart's values.
import { digestIn, fullName, nameIn, tagIn } from '../images/names.ts';
import { isObject, type Json, listAt, objectAt } from '../json.ts';
import type { ChosenImage } from './types.ts';

const CONTAINERS = ['containers', 'initContainers', 'ephemeralContainers'];

export function imageVariables(images: ChosenImage[] = []): Map<string, string> {
  return new Map(
    images.flatMap(({ name, revision, variable }): [string, string][] =>
      variable
        ? [
            [variable, `${name}:${revision}`],
            [`${variable}_TAG`, tagIn(revision)],
            [`${variable}_DIGEST`, digestIn(revision)],
          ]
        : [],
    ),
  );
}

/**
 * Changes the value in place. Any other `${…}` stays, so a track needs no spec.substitute for this, and a result is
 * always text, since the tag 1.10 is no number.
 */
export function fillImageVariables(value: Json | undefined, variables: ReadonlyMap<string, string>): void {
  const fill = (member: Json): Json => {
    if (typeof member === 'string')
      return member.replace(/\$\$|\$\{(\w+)\}/g, (text, name: string) => variables.get(name) ?? text);
    fillImageVariables(member, variables);
    return member;
  };
  if (variables.size === 0) return;
  if (Array.isArray(value)) value.forEach((item, index) => (value[index] = fill(item)));
  else if (isObject(value))
    for (const [key, member] of Object.entries(value)) if (member) value[key] = fill(member);
}

/** Changes the object in place, wherever it has containers or image volumes. Each name keeps its spelling. */
export function replaceImages(object: Json, images: ChosenImage[]): void {
  const revisions = new Map(images.map(({ name, revision }) => [fullName(name), revision]));
  function replace(holder: Json, key: string): void {
    if (!isObject(holder) || typeof holder[key] !== 'string') return;
    const name = nameIn(holder[key]);
    const revision = revisions.get(fullName(name));
    if (revision) holder[key] = `${name}:${revision}`;
  }
  function visit(value: Json | undefined): void {
    if (typeof value !== 'object' || value === null) return;
    for (const key of CONTAINERS) for (const container of listAt(value, key)) replace(container, 'image');
    for (const volume of listAt(value, 'volumes')) replace(objectAt(volume, 'image'), 'reference');
    Object.values(value).forEach(visit);
  }
  visit(object);
}
