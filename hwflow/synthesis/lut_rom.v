// For techmap: the ROMs of lut_rom.txt as Xilinx's primitives.
module \$__LUT_ROM_ #(parameter OPTION_ABITS = 6, parameter INIT = 0) (
    input [OPTION_ABITS-1:0] PORT_R_ADDR,
    output PORT_R_RD_DATA
);
    wire [7:0] a = PORT_R_ADDR;
    case (OPTION_ABITS)
        6: ROM64X1 #(.INIT(INIT)) _TECHMAP_REPLACE_ (
            .O(PORT_R_RD_DATA),
            .A0(a[0]), .A1(a[1]), .A2(a[2]), .A3(a[3]), .A4(a[4]), .A5(a[5])
        );
        7: ROM128X1 #(.INIT(INIT)) _TECHMAP_REPLACE_ (
            .O(PORT_R_RD_DATA),
            .A0(a[0]), .A1(a[1]), .A2(a[2]), .A3(a[3]), .A4(a[4]), .A5(a[5]), .A6(a[6])
        );
        8: ROM256X1 #(.INIT(INIT)) _TECHMAP_REPLACE_ (
            .O(PORT_R_RD_DATA),
            .A0(a[0]), .A1(a[1]), .A2(a[2]), .A3(a[3]), .A4(a[4]), .A5(a[5]), .A6(a[6]), .A7(a[7])
        );
    endcase
endmodule
