/** Several control planes share two cores. With more threads, Go spends its time in waking and parking them. */
export const BUSY_MACHINE_GO = { GOMAXPROCS: '1', GOGC: '400' };
