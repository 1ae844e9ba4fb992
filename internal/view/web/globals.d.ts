// Go puts these in front of the scripts, when it joins them into one.
declare const style: string;
declare const palette: string[];
