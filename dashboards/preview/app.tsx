// Lays out recorded panels on Grafana's grid, with Grafana's components. The state timeline is not among them.
import * as data from "@grafana/data";
import * as ui from "@grafana/ui";
import { TableNG } from "@grafana/ui/unstable";
import { createRoot } from "react-dom/client";
import "uplot/dist/uPlot.min.css";
import { framesOf, replaceVariables, type Recorded } from "./frames";

declare const PANELS: Recorded[];
type Props = { panel: Recorded; frames: data.DataFrame[]; width: number; height: number };

const theme = data.createTheme();
const COLUMN = (window.innerWidth - 8) / 24;
const LINE = 38;

function Reduced({ panel, frames, width, height }: Props) {
  const { options } = panel;
  const fieldConfig = { overrides: [], defaults: panel.fieldConfig!.defaults } as data.FieldConfigSource;
  const values = data.getFieldDisplayValues({ ...options, data: frames, fieldConfig, replaceVariables, theme });
  const isStat = panel.type === "stat";
  const draw = ({ value, ...place }: ui.VizRepeaterRenderValueProps<data.FieldDisplay, any>) =>
    isStat ? (
      <ui.BigValue {...options} {...place} theme={theme} value={value.display} />
    ) : (
      <ui.BarGauge
        {...options}
        {...place}
        theme={theme}
        value={value.display}
        field={value.field}
        display={value.view?.getFieldDisplayProcessor(value.colIndex!)}
        valueDisplayMode={options.valueMode}
      />
    );
  return (
    <ui.VizRepeater
      {...{ width, height, source: frames, renderCounter: 0, renderValue: draw, autoGrid: isStat }}
      getValues={() => values}
      getAlignmentFactors={data.getDisplayValueAlignmentFactors}
      orientation={options.orientation}
      maxVizHeight={options.maxVizHeight}
    />
  );
}

function Body(props: Props) {
  const { panel, frames, width, height } = props;
  if (panel.type === "stat" || panel.type === "bargauge") return <Reduced {...props} />;
  if (!frames[0]?.length) return <p>{panel.fieldConfig?.defaults.noValue}</p>;
  if (panel.type === "table") return <TableNG data={frames[0]} width={width} height={height} />;
  if (panel.type !== "timeseries") return <p>Not drawn in the preview</p>;
  const [from, to] = [panel.targets[0].start, panel.targets[0].end].map((at) => data.dateTime(at * 1000));
  const timeRange = { from, to, raw: { from, to } };
  return <ui.TimeSeries {...{ frames, width, height, timeRange }} timeZone="utc" legend={panel.options.legend} />;
}

async function place(panel: Recorded) {
  const { x, y, w, h } = panel.gridPos!;
  const size = { width: w * COLUMN - 8, height: h * LINE - 8 };
  const frames = await framesOf(panel, theme);
  return (
    <div key={panel.id} style={{ position: "absolute", left: x * COLUMN + 8, top: y * LINE + 8, ...size }}>
      {panel.type === "row" ? (
        <h4>{panel.title}</h4>
      ) : (
        <ui.PanelChrome title={panel.title} {...size}>
          {(width, height) => (
            <ui.ErrorBoundaryAlert>
              <Body {...{ panel, frames, width, height }} />
            </ui.ErrorBoundaryAlert>
          )}
        </ui.PanelChrome>
      )}
    </div>
  );
}

Promise.all(PANELS.map(place)).then((panels) =>
  createRoot(document.getElementById("root")!).render(
    <data.ThemeContext.Provider value={theme}>
      <ui.GlobalStyles />
      {panels}
    </data.ThemeContext.Provider>,
  ),
);
