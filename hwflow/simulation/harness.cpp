// Streams a file of packed samples through the bench, with one reset at the start.
//
//   simulator STALL_PERCENT TRACE IN OUT CYCLES
//
// CYCLES gets a uint64 for each sample: the cycles from the first input beat to its last output.
// The compiler defines the two streams' beats, and PATIENCE, the cycles that make a stall.

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "Vbench.h"

namespace {

// One end of the core, which pauses in bursts of up to 64 cycles so that queues fill and drain.
struct Pauses {
    unsigned percent;
    uint64_t state;
    unsigned left = 0;
    bool paused = false;

    unsigned draw() { return (state = state * 6364136223846793005ULL + 1) >> 33; }
    bool next() {
        if (percent && !left--) {
            paused = draw() % 100 < percent;
            left = draw() % (1u << draw() % 7);
        }
        return paused;
    }
};

int fail(const char* cause, uint64_t sent, uint64_t received) {
    std::printf("error: %s, with %llu samples sent and %llu received.\n", cause,
                (unsigned long long)(sent / IN_BEATS), (unsigned long long)(received / OUT_BEATS));
    return 1;
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 6) return fail("Expected STALL_PERCENT TRACE IN OUT CYCLES", 0, 0);
    const unsigned percent = std::atoi(argv[1]);
    FILE* in = std::fopen(argv[3], "rb");
    FILE* out = std::fopen(argv[4], "wb");
    FILE* cycles = std::fopen(argv[5], "wb");
    if (!in || !out || !cycles) return fail("A file could not be opened", 0, 0);

    VerilatedContext context;
    context.threads(1);
    Vbench bench{&context};
    bench.tracing = std::atoi(argv[2]);
    bench.s_axis_tvalid = bench.m_axis_tready = 0;
    // After the reset the weight streams fill, so that the latency is that of a running core.
    for (int edge = 0; edge < 64; edge++) {
        bench.ap_rst_n = edge >= 32;
        bench.ap_clk = edge & 1;
        bench.eval();
    }

    Pauses source{percent, 1}, sink{percent, 2};
    uint64_t sent = 0, received = 0, cycle = 0, idle = 0;
    // Verilator stores ports as little-endian words, which is the streams' own byte order.
    bool more = std::fread(&bench.s_axis_tdata, IN_BYTES, 1, in);
    while (more || received < sent / IN_BEATS * OUT_BEATS) {
        const bool source_paused = source.next(), sink_paused = sink.next();
        bench.s_axis_tvalid |= more && !source_paused;
        bench.m_axis_tready = !sink_paused;
        bench.ap_clk = 0;
        bench.eval();
        const bool took = bench.s_axis_tvalid && bench.s_axis_tready;
        const bool gave = bench.m_axis_tvalid && bench.m_axis_tready;
        cycle += sent || took;
        if (gave) {
            std::fwrite(&bench.m_axis_tdata, OUT_BYTES, 1, out);
            if (++received % OUT_BEATS == 0) std::fwrite(&cycle, sizeof cycle, 1, cycles);
            if (received > (sent / IN_BEATS) * OUT_BEATS)
                return fail("The core sent scores before it had their inputs", sent, received);
        }
        bench.ap_clk = 1;
        bench.eval();
        if (took) {
            sent++;
            bench.s_axis_tvalid = 0;
            more = std::fread(&bench.s_axis_tdata, IN_BYTES, 1, in);
        }
        idle = took || gave ? 0 : idle + !sink_paused;
        if (idle > PATIENCE) return fail("The core stalled", sent, received);
        if (context.gotFinish()) return fail("The RTL ended the simulation", sent, received);
    }
    if (sent % IN_BEATS) return fail("The input ends inside a sample", sent, received);
    if (std::fclose(out) || std::fclose(cycles))
        return fail("The results could not be written", sent, received);
}
