//! The `features` workload: 48 arithmetic nodes over eight columns. docs/performance.md defines it.

use wadi_sdk::prelude::*;

#[node]
fn v8(v7: f64, v0: f64) -> f64 {
    0.5 * v7 + v0
}

#[node]
fn v9(v8: f64, v6: f64) -> f64 {
    v8 / (v6.abs() + 1.0)
}

#[node]
fn v10(v9: f64, v5: f64) -> f64 {
    if v9 > v5 { v9 - v5 } else { 0.25 * v5 }
}

#[node]
fn v11(v10: f64, v4: f64) -> f64 {
    (v10 - 1.5) * (v4 + 0.5)
}

#[node]
fn v12(v11: f64, v10: f64) -> f64 {
    0.5 * v11 + v10
}

#[node]
fn v13(v12: f64, v9: f64) -> f64 {
    v12 / (v9.abs() + 1.0)
}

#[node]
fn v14(v13: f64, v8: f64) -> f64 {
    if v13 > v8 { v13 - v8 } else { 0.25 * v8 }
}

#[node]
fn v15(v14: f64, v7: f64) -> f64 {
    (v14 - 1.5) * (v7 + 0.5)
}

#[node]
fn v16(v15: f64, v13: f64) -> f64 {
    0.5 * v15 + v13
}

#[node]
fn v17(v16: f64, v12: f64) -> f64 {
    v16 / (v12.abs() + 1.0)
}

#[node]
fn v18(v17: f64, v11: f64) -> f64 {
    if v17 > v11 { v17 - v11 } else { 0.25 * v11 }
}

#[node]
fn v19(v18: f64, v17: f64) -> f64 {
    (v18 - 1.5) * (v17 + 0.5)
}

#[node]
fn v20(v19: f64, v16: f64) -> f64 {
    0.5 * v19 + v16
}

#[node]
fn v21(v20: f64, v15: f64) -> f64 {
    v20 / (v15.abs() + 1.0)
}

#[node]
fn v22(v21: f64, v14: f64) -> f64 {
    if v21 > v14 { v21 - v14 } else { 0.25 * v14 }
}

#[node]
fn v23(v22: f64, v20: f64) -> f64 {
    (v22 - 1.5) * (v20 + 0.5)
}

#[node]
fn v24(v23: f64, v19: f64) -> f64 {
    0.5 * v23 + v19
}

#[node]
fn v25(v24: f64, v18: f64) -> f64 {
    v24 / (v18.abs() + 1.0)
}

#[node]
fn v26(v25: f64, v24: f64) -> f64 {
    if v25 > v24 { v25 - v24 } else { 0.25 * v24 }
}

#[node]
fn v27(v26: f64, v23: f64) -> f64 {
    (v26 - 1.5) * (v23 + 0.5)
}

#[node]
fn v28(v27: f64, v22: f64) -> f64 {
    0.5 * v27 + v22
}

#[node]
fn v29(v28: f64, v21: f64) -> f64 {
    v28 / (v21.abs() + 1.0)
}

#[node]
fn v30(v29: f64, v27: f64) -> f64 {
    if v29 > v27 { v29 - v27 } else { 0.25 * v27 }
}

#[node]
fn v31(v30: f64, v26: f64) -> f64 {
    (v30 - 1.5) * (v26 + 0.5)
}

#[node]
fn v32(v31: f64, v25: f64) -> f64 {
    0.5 * v31 + v25
}

#[node]
fn v33(v32: f64, v31: f64) -> f64 {
    v32 / (v31.abs() + 1.0)
}

#[node]
fn v34(v33: f64, v30: f64) -> f64 {
    if v33 > v30 { v33 - v30 } else { 0.25 * v30 }
}

#[node]
fn v35(v34: f64, v29: f64) -> f64 {
    (v34 - 1.5) * (v29 + 0.5)
}

#[node]
fn v36(v35: f64, v28: f64) -> f64 {
    0.5 * v35 + v28
}

#[node]
fn v37(v36: f64, v34: f64) -> f64 {
    v36 / (v34.abs() + 1.0)
}

#[node]
fn v38(v37: f64, v33: f64) -> f64 {
    if v37 > v33 { v37 - v33 } else { 0.25 * v33 }
}

#[node]
fn v39(v38: f64, v32: f64) -> f64 {
    (v38 - 1.5) * (v32 + 0.5)
}

#[node]
fn v40(v39: f64, v38: f64) -> f64 {
    0.5 * v39 + v38
}

#[node]
fn v41(v40: f64, v37: f64) -> f64 {
    v40 / (v37.abs() + 1.0)
}

#[node]
fn v42(v41: f64, v36: f64) -> f64 {
    if v41 > v36 { v41 - v36 } else { 0.25 * v36 }
}

#[node]
fn v43(v42: f64, v35: f64) -> f64 {
    (v42 - 1.5) * (v35 + 0.5)
}

#[node]
fn v44(v43: f64, v41: f64) -> f64 {
    0.5 * v43 + v41
}

#[node]
fn v45(v44: f64, v40: f64) -> f64 {
    v44 / (v40.abs() + 1.0)
}

#[node]
fn v46(v45: f64, v39: f64) -> f64 {
    if v45 > v39 { v45 - v39 } else { 0.25 * v39 }
}

#[node]
fn v47(v46: f64, v45: f64) -> f64 {
    (v46 - 1.5) * (v45 + 0.5)
}

#[node]
fn v48(v47: f64, v44: f64) -> f64 {
    0.5 * v47 + v44
}

#[node]
fn v49(v48: f64, v43: f64) -> f64 {
    v48 / (v43.abs() + 1.0)
}

#[node]
fn v50(v49: f64, v42: f64) -> f64 {
    if v49 > v42 { v49 - v42 } else { 0.25 * v42 }
}

#[node]
fn v51(v50: f64, v48: f64) -> f64 {
    (v50 - 1.5) * (v48 + 0.5)
}

#[node]
fn v52(v51: f64, v47: f64) -> f64 {
    0.5 * v51 + v47
}

#[node]
fn v53(v52: f64, v46: f64) -> f64 {
    v52 / (v46.abs() + 1.0)
}

#[node]
fn v54(v53: f64, v52: f64) -> f64 {
    if v53 > v52 { v53 - v52 } else { 0.25 * v52 }
}

#[node]
fn v55(v54: f64, v51: f64) -> f64 {
    (v54 - 1.5) * (v51 + 0.5)
}
