import { useLayoutEffect, useState } from "preact/hooks";

const REST_MILLISECONDS = 150;

/** The value as it last was once it had stopped changing for a moment. */
export function useSettled<Value>(value: Value): Value {
  const [settled, settle] = useState(value);
  useLayoutEffect(() => {
    const timer = setTimeout(() => settle(value), REST_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
