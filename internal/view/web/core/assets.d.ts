// modules.go makes this module, from the style sheets and its own palette.
export const style: string;
export const palette: string[];
