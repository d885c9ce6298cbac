// Which admission webhooks the API server calls for a write.
import { at, type Json, type JsonObject, listAt, stringAt } from '../../../../internal/json.ts';
import { selects } from '../../../../internal/kube/selector.ts';

export interface Admitted {
  group: string;
  plural: string;
  labels: JsonObject;
  /** Undefined where there is no namespace, or it cannot be read. Any selector of namespaces then matches. */
  namespaceLabels: JsonObject | undefined;
}

function covers(rule: Json, { group, plural }: Admitted): boolean {
  const lists = (field: string, ...wanted: string[]) =>
    ['*', ...wanted].some((value) => listAt(rule, field).includes(value));
  return (
    lists('apiGroups', group) && lists('resources', plural, '*/*') && lists('operations', 'CREATE', 'UPDATE')
  );
}

/** It may name too many, since `matchConditions`, versions and scopes are not looked at. */
export function webhooksFor(configurations: JsonObject[], write: Admitted): string[] {
  return configurations
    .flatMap((configuration) => listAt(configuration, 'webhooks'))
    .filter(
      (webhook) =>
        listAt(webhook, 'rules').some((rule) => covers(rule, write)) &&
        selects(at(webhook, 'objectSelector'), write.labels) &&
        (!write.namespaceLabels || selects(at(webhook, 'namespaceSelector'), write.namespaceLabels)),
    )
    .flatMap((webhook) => stringAt(webhook, 'name') ?? []);
}
