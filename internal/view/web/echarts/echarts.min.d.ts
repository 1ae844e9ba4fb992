// The part of ECharts that the views use.
interface Chart {
  setOption(option: object, replace: boolean): void;
  dispatchAction(action: object): void;
  on<Event>(name: string, listener: (event: Event) => void): void;
  resize(size: { width: number; height: number }): void;
  dispose(): void;
  renderToSVGString(): string;
  getDataURL(options: { pixelRatio: number }): string;
}
declare const echarts: {
  init(element: HTMLElement | null, theme: object, options?: object): Chart;
  format: { getTextRect(text: string, font: string): { width: number } };
};
export default echarts;
