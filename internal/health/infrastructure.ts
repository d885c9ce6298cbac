import { listAt, stringAt, type JsonObject } from '../json.ts';
import { condition, failed, HEALTHY, progressing, withReason, type Health } from './rule.ts';

export function claimHealth(claim: JsonObject): Health {
  const phase = stringAt(claim, 'status', 'phase');
  if (phase === 'Bound') return HEALTHY;
  return phase === 'Lost' ? failed('its volume is lost') : progressing('not bound to a volume');
}

export function serviceHealth(service: JsonObject): Health {
  if (stringAt(service, 'spec', 'type') !== 'LoadBalancer') return HEALTHY;
  const hasAddress = listAt(service, 'status', 'loadBalancer', 'ingress').length > 0;
  return hasAddress ? HEALTHY : progressing('the load balancer has no address');
}

export function definitionHealth(definition: JsonObject): Health {
  const conflict = condition(definition, 'NamesAccepted', 'False');
  if (conflict) return failed(withReason('its names are not accepted', conflict));
  const refusal = condition(definition, 'Established', 'False');
  if (refusal && refusal.reason !== 'Installing') return failed(withReason('not established', refusal));
  return condition(definition, 'Established', 'True') ? HEALTHY : progressing('not established');
}

export function apiServiceHealth(service: JsonObject): Health {
  const available = condition(service, 'Available');
  return available?.status === 'True' ? HEALTHY : progressing(withReason('not available', available));
}
