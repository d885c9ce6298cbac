import { at, type Json, type JsonObject, listAt, objectAt, stringAt } from '../json.ts';

/** Whether a label selector, with `matchLabels` and `matchExpressions`, matches. An empty one matches all. */
export function selects(selector: Json | undefined, labels: JsonObject): boolean {
  const holds = (expression: Json) => {
    const value = stringAt(labels, stringAt(expression, 'key') ?? '');
    const operator = stringAt(expression, 'operator');
    if (operator === 'Exists' || operator === 'DoesNotExist')
      return (value !== undefined) === (operator === 'Exists');
    return listAt(expression, 'values').some((listed) => listed === value) === (operator === 'In');
  };
  return (
    Object.entries(objectAt(selector, 'matchLabels')).every(([key, value]) => at(labels, key) === value) &&
    listAt(selector, 'matchExpressions').every(holds)
  );
}
