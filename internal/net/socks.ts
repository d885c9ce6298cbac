// A file of its own, so that it is loaded only where a SOCKS proxy is set. A bundled CommonJS package that is imported
// late has no named exports.
export { SocksProxyAgent } from 'socks-proxy-agent';
