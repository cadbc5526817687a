// A shift register that is read at any position, in SRLC32E: one LUT for 32 positions of a bit.
module tapped_shift_register #(
    int unsigned WIDTH,
    int unsigned DEPTH,
    localparam int unsigned LINKS = (DEPTH + 31) / 32
) (
    input logic clk,
    input logic push,
    input logic [WIDTH-1:0] newest,
    input logic [$clog2(DEPTH)-1:0] position,
    output logic [WIDTH-1:0] tap
);
    for (genvar index = 0; index < WIDTH; index++) begin : column
        uwire [LINKS:0] chain;
        uwire [LINKS-1:0] taps;
        assign chain[0] = newest[index];
        for (genvar link = 0; link < LINKS; link++) begin : links
            SRLC32E srl (
                .CLK(clk), .CE(push), .D(chain[link]), .A(5'(position)),
                .Q(taps[link]), .Q31(chain[link+1])
            );
        end
        assign tap[index] = taps[position >> 5];
    end
endmodule
