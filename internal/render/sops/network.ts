// How sops reaches a key service: through the same proxy as this process, and trusting the same certificates.
import { devNull } from 'node:os';
import { systemCertificates } from '../../net/trust.ts';
import type { Checkout } from '../tools/checkout.ts';

const PROXY_SETTING = /^(https?|no)_proxy$/i;
const CERTIFICATES = 'certificates.pem';

/**
 * By itself sops reads only the system's store, which the image lacks, and not NODE_EXTRA_CA_CERTS.
 * @returns Gives its environment, from a function that gives the path of a file in the checkout.
 */
export function addNetworkSettings(checkout: Checkout) {
  checkout.files.set(CERTIFICATES, Buffer.from(systemCertificates().join('\n')));
  return (inFolder: (name: string) => string) => ({
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => PROXY_SETTING.test(name))),
    SSL_CERT_FILE: inFolder(CERTIFICATES),
    SSL_CERT_DIR: devNull,
  });
}

/** Words that follow "the key service". sops's own may quote the file, or the service's reply. */
export function describeServiceFailure(complaint: string): string {
  const status = /\b(?:Code|StatusCode|RESPONSE|Error):? (\d{3})\b/.exec(complaint)?.[1];
  if (status) return `answered HTTP ${status}`;
  return complaint.includes('x509:')
    ? "has a certificate that is not trusted: check its name and dates, and give its CA in the controller's SSL_CERT_FILE"
    : 'may be down, or refuse the credentials';
}
