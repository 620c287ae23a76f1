//! NumPy's `.npy` files.

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ndarray::{ArrayD, ShapeBuilder};
use npyz::{
    AutoSerialize, DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar, WriteOptions,
    WriterBuilder,
};
use num_complex::{Complex32, Complex64};

use crate::notice;

/// The most elements in an operand: as complex numbers, half of the ZedBoard's memory.
pub const MAX_ELEMENTS: usize = 1 << 25;

/// NumPy's own limit.
const MAX_HEADER_BYTES: usize = 10_000;

/// A file of which only the header has been read.
pub struct Input {
    path: PathBuf,
    file: NpyFile<BufReader<File>>,
    /// Its shape. It has from 1 to [`MAX_ELEMENTS`] elements.
    pub shape: Vec<usize>,
    /// NumPy's name for its type, such as `float64`.
    pub dtype: String,
}

/// A type that kernels compute in.
pub trait Element: Send + AutoSerialize + Copy + 'static {
    /// NumPy's name for it.
    const DTYPE: &str;

    /// Reads the elements in the file's order, converting them if its type is a near one.
    fn decode(input: Input) -> Result<Vec<Self>>;
}

impl Input {
    /// Reads and checks the header.
    pub fn open(path: &Path) -> Result<Self> {
        let shown = path.display();
        let mut data = BufReader::new(ferrogate_files::open(path)?);
        let header = read_header(&mut data)
            .with_context(|| format!("{shown} is not a .npy file of numbers"))?;
        let file = NpyFile::with_header(header, data);
        let to_length = |&length| usize::try_from(length).unwrap_or(usize::MAX);
        let shape = file.shape().iter().map(to_length).collect();
        let input = Self { path: path.to_owned(), dtype: dtype_name(&file.dtype()), shape, file };
        let elements = input.shape.iter().copied().fold(1, usize::saturating_mul);
        ensure!(elements > 0, "{} and so no elements", input.describe());
        ensure!(
            elements <= MAX_ELEMENTS,
            "{}, over the limit of {MAX_ELEMENTS} elements; split it",
            input.describe()
        );
        Ok(input)
    }

    /// The start of a message about it, as in "a.npy has shape (2, 3)".
    pub fn describe(&self) -> String {
        let lengths: Vec<_> = self.shape.iter().map(usize::to_string).collect();
        let comma = if lengths.len() == 1 { "," } else { "" };
        format!("{} has shape ({}{comma})", self.path.display(), lengths.join(", "))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Reads the elements in row-major order. A conversion gives a notice.
    pub fn read<T: Element>(self) -> Result<Vec<T>> {
        let (shown, shape, order) =
            (self.path.display().to_string(), self.shape.clone(), self.file.order());
        let converted = (self.dtype != T::DTYPE)
            .then(|| format!("note: {shown} holds {}; converted to {}", self.dtype, T::DTYPE));
        let elements = T::decode(self).with_context(|| format!("cannot use {shown}"))?;
        converted.inspect(|line| notice(line));
        Ok(match order {
            Order::C => elements,
            Order::Fortran => {
                ArrayD::from_shape_vec(shape.f(), elements)?.iter().copied().collect()
            }
        })
    }

    /// Memory grows only with what the file really holds, whatever its header claims.
    fn convert<Stored: Deserialize + Debug + Copy, T: Element>(
        self,
        narrow: impl Fn(Stored) -> Option<T>,
    ) -> Result<Vec<T>> {
        let element = |stored: io::Result<Stored>| {
            let stored = stored.map_err(|cause| match cause.kind() {
                io::ErrorKind::UnexpectedEof => {
                    anyhow!("it ends before its data does; save it again")
                }
                _ => cause.into(),
            })?;
            narrow(stored)
                .ok_or_else(|| anyhow!("{stored:?} does not fit {}; scale it down", T::DTYPE))
        };
        self.file.data()?.map(element).collect()
    }

    /// Reads whole numbers of any width, and refuses other types.
    fn convert_integers<T: Element>(self, narrow: impl Fn(i128) -> Option<T>) -> Result<Vec<T>> {
        match self.dtype.as_str() {
            "int8" => self.convert(|whole: i8| narrow(whole.into())),
            "int16" => self.convert(|whole: i16| narrow(whole.into())),
            "int32" => self.convert(|whole: i32| narrow(whole.into())),
            "int64" => self.convert(|whole: i64| narrow(whole.into())),
            "uint8" => self.convert(|whole: u8| narrow(whole.into())),
            "uint16" => self.convert(|whole: u16| narrow(whole.into())),
            "uint32" => self.convert(|whole: u32| narrow(whole.into())),
            "uint64" => self.convert(|whole: u64| narrow(whole.into())),
            _ => self.refuse(),
        }
    }

    fn refuse<T: Element>(self) -> Result<Vec<T>> {
        bail!("it holds {}, not {1}; save it with .astype(numpy.{1})", self.dtype, T::DTYPE)
    }
}

/// Bounds the header before `npyz` has it, which allocates whatever length it claims and takes time
/// exponential in the depth of its brackets.
fn read_header(file: &mut impl Read) -> Result<NpyHeader> {
    let mut bytes = Vec::new();
    file.take(12).read_to_end(&mut bytes)?;
    let (start, length) = match bytes.strip_prefix(b"\x93NUMPY") {
        Some(&[1, _, low, high, _, _]) => (10, u16::from_le_bytes([low, high]).into()),
        Some(&[_, _, a, b, c, d]) => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ if bytes.starts_with(b"PK") => bail!("it is an archive; numpy.save one of its arrays"),
        _ => bail!("write one with numpy.save"),
    };
    ensure!(length <= MAX_HEADER_BYTES, "its header is over the limit of {MAX_HEADER_BYTES} bytes");
    file.take((start + length).saturating_sub(bytes.len()) as u64).read_to_end(&mut bytes)?;
    // Those of the dictionary and of the shape.
    let brackets = bytes[start..].iter().filter(|byte| b"{([".contains(byte)).count();
    ensure!(brackets <= 2, "it holds records or dates; numpy.save a plain array");
    NpyHeader::from_reader(&bytes[..]).ok().context("its header is damaged; save it again")
}

fn dtype_name(dtype: &DType) -> String {
    let DType::Plain(plain) = dtype else { return "records".to_owned() };
    let family = match plain.type_char() {
        TypeChar::Int => "int",
        TypeChar::Uint => "uint",
        TypeChar::Float => "float",
        TypeChar::Complex => "complex",
        TypeChar::Bool => return "bool".to_owned(),
        _ => return format!("`{plain}`"),
    };
    format!("{family}{}", 8 * plain.size_field())
}

/// Rounds to single precision, unless that turns a number into infinity.
fn narrow(wide: f64) -> Option<f32> {
    Some(wide as f32).filter(|narrow| narrow.is_finite() == wide.is_finite())
}

/// Integers of other widths are taken too, if they fit.
macro_rules! integers {
    ($($Integer:ty: $dtype:literal),+) => {$(
        impl Element for $Integer {
            const DTYPE: &str = $dtype;

            fn decode(input: Input) -> Result<Vec<Self>> {
                input.convert_integers(|whole| whole.try_into().ok())
            }
        }
    )+};
}

integers!(i32: "int32", u32: "uint32", u8: "uint8");

impl Element for f32 {
    const DTYPE: &str = "float32";

    fn decode(input: Input) -> Result<Vec<Self>> {
        match input.dtype.as_str() {
            "float32" => input.convert(Some),
            "float64" => input.convert(narrow),
            _ => input.convert_integers(|whole| Some(whole as f32)),
        }
    }
}

impl Element for Complex32 {
    const DTYPE: &str = "complex64";

    fn decode(input: Input) -> Result<Vec<Self>> {
        match input.dtype.as_str() {
            "complex64" => input.convert(Some),
            "complex128" => {
                input.convert(|wide: Complex64| Some(Self::new(narrow(wide.re)?, narrow(wide.im)?)))
            }
            "float32" | "float64" => Ok(f32::decode(input)?.into_iter().map(Self::from).collect()),
            _ => input.convert_integers(|whole| Some(Self::from(whole as f32))),
        }
    }
}

/// An array of any element type, ready to be saved.
pub trait Save: Send {
    /// Writes it as a `.npy` file.
    fn save(&self, writer: &mut dyn Write) -> io::Result<()>;
}

/// Elements in row-major order, and their shape.
#[derive(Clone, Debug, PartialEq)]
pub struct Array<T> {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// The elements.
    pub elements: Vec<T>,
}

impl<T: Element> Save for Array<T> {
    fn save(&self, writer: &mut dyn Write) -> io::Result<()> {
        let shape: Vec<_> = self.shape.iter().map(|&length| length as u64).collect();
        let mut writer =
            WriteOptions::new().default_dtype().shape(&shape).writer(writer).begin_nd()?;
        writer.extend(self.elements.iter().copied())?;
        writer.finish()
    }
}
