//! The types of keys and values.

use crate::bindings::wit::{Kind, PairLayout};
use crate::encoding::{Decoder, Encoder, Field};

/// A type that can be a value.
///
/// | Type | As in Hadoop |
/// |---|---|
/// | `&str`, `&[u8]`, `String` | `Text` |
/// | [`Binary`] | `BytesWritable` |
/// | `i32`, `u32`; `i64`, `u64` | `IntWritable`; `LongWritable` |
/// | `f32`; `f64`; `bool` | `FloatWritable`; `DoubleWritable`; `BooleanWritable` |
/// | `()` | `NullWritable` |
/// | tuples of up to six, and structs with `#[derive(Data)]` | a `WritableComparable` of your own |
/// | [`Desc`] | a decreasing comparator |
/// | `Vec` and `Option` of any of these, which are not [`Flat`] | `ArrayWritable` |
///
/// Borrowed types point into the current batch and cost no allocation.
///
/// ```
/// #[derive(mapwasm_sdk::Data)]
/// struct Visit<'a> {
///     page: &'a str,
///     seconds: f64,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key or a value",
    note = "use text, bytes, 32-bit or 64-bit numbers, tuples, or a struct with `#[derive(Data)]`"
)]
pub trait Data {
    /// This type, borrowing for `'a`.
    type View<'a>;

    /// `is_last` means that no field follows, so text needs no terminator.
    #[doc(hidden)]
    fn encode(view: &Self::View<'_>, encoder: &mut Encoder<'_>, is_last: bool);

    #[doc(hidden)]
    fn decode<'a>(decoder: &mut Decoder<'a>, is_last: bool) -> Self::View<'a>;

    /// The heap bytes that this value owns, which count against the combiner's memory limit.
    #[doc(hidden)]
    fn heap_size(_view: &Self::View<'_>) -> usize {
        0
    }
}

/// [`Data`] that is a fixed row of fields, and so can be a key or be written to a file.
///
/// Keys sort field by field: text by its bytes, numbers by value.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a key or be written to a file",
    note = "a `Vec` or an `Option` can only be a value between a job's steps"
)]
pub trait Flat: Data {
    #[doc(hidden)]
    fn describe(fields: &mut Vec<Field>, is_last: bool);
}

pub(crate) fn describe_fields<T: Flat>(is_last: bool) -> Vec<Field> {
    let mut fields = Vec::new();
    T::describe(&mut fields, is_last);
    fields
}

pub(crate) fn describe_pair<K: Flat, V: Flat>() -> PairLayout {
    PairLayout { key: describe_fields::<K>(true), value: describe_fields::<V>(true) }
}

/// Sorts in descending order. It is written to a file as the plain value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Desc<T>(pub T);

/// Bytes that are written to a file as hex pairs, like Hadoop's `BytesWritable`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Binary<'a>(pub &'a [u8]);

macro_rules! byte_strings {
    ($($type:ty as $view:ty: $kind:ident, $to_bytes:expr, $from_bytes:expr, $heap_size:expr;)*) => {$(
        impl Data for $type {
            type View<'a> = $view;

            #[inline(always)]
            fn encode(view: &Self::View<'_>, encoder: &mut Encoder<'_>, is_last: bool) {
                encoder.write_bytes($to_bytes(view), is_last);
            }

            #[inline(always)]
            fn decode<'a>(decoder: &mut Decoder<'a>, is_last: bool) -> $view {
                $from_bytes(decoder.read_bytes(is_last))
            }

            fn heap_size(view: &Self::View<'_>) -> usize {
                $heap_size(view)
            }
        }

        impl Flat for $type {
            fn describe(fields: &mut Vec<Field>, is_last: bool) {
                fields.push(Field { kind: Kind::$kind, descending: false, bare: is_last });
            }
        }
    )*};
}

byte_strings! {
    &[u8] as &'a [u8]: Text, AsRef::as_ref, std::convert::identity, |_| 0;
    &str as &'a str: Text, str::as_bytes, decode_utf8, |_| 0;
    String as String: Text, String::as_bytes, |bytes| decode_utf8(bytes).to_owned(), String::capacity;
    Binary<'_> as Binary<'a>: Binary, Binary::bytes, Binary, |_| 0;
}

impl Binary<'_> {
    fn bytes(&self) -> &[u8] {
        self.0
    }
}

#[inline]
fn decode_utf8(bytes: &[u8]) -> &str {
    simdutf8::basic::from_utf8(bytes).expect("encoded from a `str`")
}

macro_rules! scalars {
    ($($type:ty as $bits:ty: $kind:ident, $to_bits:expr, $from_bits:expr;)*) => {$(
        impl Data for $type {
            type View<'a> = Self;

            #[inline(always)]
            fn encode(view: &Self, encoder: &mut Encoder<'_>, _is_last: bool) {
                let to_bits: fn(Self) -> $bits = $to_bits;
                encoder.write_fixed(to_bits(*view).to_be_bytes());
            }

            #[inline(always)]
            fn decode(decoder: &mut Decoder<'_>, _is_last: bool) -> Self {
                let from_bits: fn($bits) -> Self = $from_bits;
                from_bits(<$bits>::from_be_bytes(decoder.read_fixed()))
            }
        }

        impl Flat for $type {
            fn describe(fields: &mut Vec<Field>, _is_last: bool) {
                fields.push(Field { kind: Kind::$kind, descending: false, bare: false });
            }
        }
    )*};
}

/// The XOR mask of a float: all bits if it is negative, otherwise the sign bit.
macro_rules! float_mask {
    ($bits:ident, $negative:expr) => {
        if $negative { $bits::MAX } else { 1 << ($bits::BITS - 1) }
    };
}

scalars! {
    bool as u8: Boolean, u8::from, |bits| bits != 0;
    u32 as u32: Uint32, |n| n, |bits| bits;
    u64 as u64: Uint64, |n| n, |bits| bits;
    i32 as u32: Int32, |n| (n ^ i32::MIN).cast_unsigned(), |bits| bits.cast_signed() ^ i32::MIN;
    i64 as u64: Int64, |n| (n ^ i64::MIN).cast_unsigned(), |bits| bits.cast_signed() ^ i64::MIN;
    f32 as u32: Float32,
        |x| if x.is_nan() { 0xFFC << 20 } else { x.to_bits() ^ float_mask!(u32, x.is_sign_negative()) },
        |bits| f32::from_bits(bits ^ float_mask!(u32, bits.cast_signed() >= 0));
    f64 as u64: Float64,
        |x| if x.is_nan() { 0xFFF8 << 48 } else { x.to_bits() ^ float_mask!(u64, x.is_sign_negative()) },
        |bits| f64::from_bits(bits ^ float_mask!(u64, bits.cast_signed() >= 0));
}

impl Data for () {
    type View<'a> = ();

    #[inline(always)]
    fn encode((): &(), _encoder: &mut Encoder<'_>, _is_last: bool) {}

    #[inline(always)]
    fn decode(_decoder: &mut Decoder<'_>, _is_last: bool) {}
}

impl Flat for () {
    fn describe(_fields: &mut Vec<Field>, _is_last: bool) {}
}

macro_rules! tuples {
    ($(($($member:ident $index:tt),*; $last_member:ident $last_index:tt))*) => {$(
        impl<$($member: Data,)* $last_member: Data> Data for ($($member,)* $last_member) {
            type View<'a> = ($($member::View<'a>,)* $last_member::View<'a>);

            #[inline(always)]
            fn encode(view: &Self::View<'_>, encoder: &mut Encoder<'_>, is_last: bool) {
                $($member::encode(&view.$index, encoder, false);)*
                $last_member::encode(&view.$last_index, encoder, is_last);
            }

            #[inline(always)]
            fn decode<'a>(decoder: &mut Decoder<'a>, is_last: bool) -> Self::View<'a> {
                ($($member::decode(decoder, false),)* $last_member::decode(decoder, is_last))
            }

            fn heap_size(view: &Self::View<'_>) -> usize {
                $($member::heap_size(&view.$index) +)* $last_member::heap_size(&view.$last_index)
            }
        }

        impl<$($member: Flat,)* $last_member: Flat> Flat for ($($member,)* $last_member) {
            fn describe(fields: &mut Vec<Field>, is_last: bool) {
                $($member::describe(fields, false);)*
                $last_member::describe(fields, is_last);
            }
        }
    )*};
}

tuples! {
    (A 0; B 1)
    (A 0, B 1; C 2)
    (A 0, B 1, C 2; D 3)
    (A 0, B 1, C 2, D 3; E 4)
    (A 0, B 1, C 2, D 3, E 4; F 5)
}

impl<T: Data> Data for Desc<T> {
    type View<'a> = Desc<T::View<'a>>;

    #[inline]
    fn encode(view: &Self::View<'_>, encoder: &mut Encoder<'_>, _is_last: bool) {
        encoder.write_inverted(|encoder| T::encode(&view.0, encoder, false));
    }

    #[inline]
    fn decode<'a>(decoder: &mut Decoder<'a>, _is_last: bool) -> Self::View<'a> {
        Desc(decoder.read_inverted(|decoder| T::decode(decoder, false)))
    }

    fn heap_size(view: &Self::View<'_>) -> usize {
        T::heap_size(&view.0)
    }
}

impl<T: Flat> Flat for Desc<T> {
    fn describe(fields: &mut Vec<Field>, _is_last: bool) {
        let reversed = |field: Field| Field { descending: !field.descending, ..field };
        fields.extend(describe_fields::<T>(false).into_iter().map(reversed));
    }
}

impl<T: Data> Data for Option<T> {
    type View<'a> = Option<T::View<'a>>;

    #[inline(always)]
    fn encode(view: &Self::View<'_>, encoder: &mut Encoder<'_>, is_last: bool) {
        bool::encode(&view.is_some(), encoder, false);
        if let Some(inner) = view {
            T::encode(inner, encoder, is_last);
        }
    }

    #[inline(always)]
    fn decode<'a>(decoder: &mut Decoder<'a>, is_last: bool) -> Self::View<'a> {
        bool::decode(decoder, false).then(|| T::decode(decoder, is_last))
    }

    fn heap_size(view: &Self::View<'_>) -> usize {
        view.as_ref().map_or(0, T::heap_size)
    }
}

impl<T: Data> Data for Vec<T> {
    type View<'a> = Vec<T::View<'a>>;

    fn encode(view: &Self::View<'_>, encoder: &mut Encoder<'_>, _is_last: bool) {
        u32::encode(&(view.len() as u32), encoder, false);
        view.iter().for_each(|item| T::encode(item, encoder, false));
    }

    fn decode<'a>(decoder: &mut Decoder<'a>, _is_last: bool) -> Self::View<'a> {
        (0..u32::decode(decoder, false)).map(|_| T::decode(decoder, false)).collect()
    }

    fn heap_size(view: &Self::View<'_>) -> usize {
        view.capacity() * size_of::<T>() + view.iter().map(T::heap_size).sum::<usize>()
    }
}
