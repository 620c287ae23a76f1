//! Conversions between the types of `.npy` files.

use bytemuck::NoUninit;
use ferrogate_files::npy::{Array, Input, Tensor, Underflow};
use ferrogate_spec::dtype::{Dtype, Typed};
use num_complex::{Complex, c32, c64};

fn row<T: Typed + NoUninit>(elements: &[T]) -> Tensor {
    Array { shape: vec![elements.len()], elements: elements.to_vec() }.into()
}

#[test]
fn every_type_is_saved_and_read_back() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for &dtype in Dtype::ALL {
        let bytes: Vec<_> = (0..3 * dtype.bytes()).map(|at| at as u8 % 2).collect();
        let tensor = Tensor { dtype, shape: vec![3, 1], ..row(&bytes) };
        tensor.save(&mut std::fs::File::create(&file).unwrap()).unwrap();
        assert_eq!(Input::open(file.path()).unwrap().read_as(dtype).unwrap(), tensor);
    }
}

#[test]
fn a_conversion_keeps_each_value_or_is_refused() {
    let pairs = Tensor { shape: vec![1, 2], ..row(&[3_i64, -4]) };
    let least = f32::from_bits(1);
    for (from, to) in [
        (row(&[0.1, -0.0, f64::INFINITY, least.into()]), row(&[0.1, -0.0, f32::INFINITY, least])),
        (row(&[c64(1.0, 1e-60)]), row(&[c32(1.0, 0.0)])),
        (row(&[i64::MAX]), row(&[i64::MAX as u64])),
        (row(&[200_u8]), row(&[c32(200.0, 0.0)])),
        (pairs, row(&[Complex::new(3_i16, -4)])),
    ] {
        assert_eq!(from.convert(to.dtype, Underflow::Refuse), Ok(to));
    }
    for (from, dtype, words) in [
        (row(&[1.0, 1e-60]), Dtype::F32, "1e-60 does not fit float32; scale it up"),
        (row(&[c64(0.0, 2e-44)]), Dtype::Complex64, "2e-44 does not fit float32; scale it up"),
        (row(&[-1e300]), Dtype::Complex64, "-1e300 does not fit float32; scale it down"),
        (row(&[-1_i8]), Dtype::U32, "-1 does not fit uint32"),
        (row(&[1.0]), Dtype::I32, "holds float64, not int32"),
        (row(&[c32(1.0, 0.0)]), Dtype::F32, "holds complex64, not float32"),
        (row(&[1_i16; 3]), Dtype::Ci16, "a last axis of 2"),
    ] {
        let error = from.convert(dtype, Underflow::Refuse).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
    assert_eq!(row(&[1e-60]).convert(Dtype::F32, Underflow::Round), Ok(row(&[0.0_f32])));
}
