import { useState } from "preact/hooks";

/** As in values.css. */
export const ROW_HEIGHT = 22;
const SPARE_ROWS = 8;

/** Which rows of a scrolling list are worth drawing: a window's height of them. */
export function useWindow(total: number) {
  const [top, setTop] = useState(0);
  const length = Math.ceil(innerHeight / ROW_HEIGHT) + 2 * SPARE_ROWS;
  const first = Math.max(Math.min(top - SPARE_ROWS, total - length), 0);
  return {
    indexes: Array.from({ length: Math.min(length, total - first) }, (_, index) => first + index),
    style: { height: `${total * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` },
    onScroll({ currentTarget }: { currentTarget: HTMLElement }) {
      setTop(Math.floor(currentTarget.scrollTop / ROW_HEIGHT));
    },
  };
}
