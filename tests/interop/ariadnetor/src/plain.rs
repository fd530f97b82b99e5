//! A chain as plain data: labels as integers, and each site as a dense row-major array. Where a
//! number lies in a tensor is always ariadnetor's decision.

use ariadnetor_mps::{CanonicalForm, OrderTag};
use ariadnetor_tensor::{
    BlockCoord, BlockSparseTensor, BlockSparseTensorData, DenseTensor, DenseTensorData, Direction,
    DirectionTag, MemoryOrder, QNIndex, Scalar, ScalarTag, Sector, SectorTag, U1Sector, Z2Sector,
    flat_index,
};
use num_traits::{NumCast, ToPrimitive};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Chain {
    pub scalar_type: ScalarTag,
    pub sector_type: Option<SectorTag>,
    pub canonical_form: CanonicalForm,
    pub sites: Vec<Site>,
}

/// A dense site has neither flux nor legs.
#[derive(Serialize, Deserialize)]
pub struct Site {
    pub order: OrderTag,
    pub shape: Vec<usize>,
    pub flux: Vec<i32>,
    pub legs: Vec<Leg>,
    /// Real and imaginary parts.
    pub values: Vec<(f64, f64)>,
}

#[derive(Serialize, Deserialize)]
pub struct Leg {
    pub direction: DirectionTag,
    /// Labels and dimensions.
    pub sectors: Vec<(Vec<i32>, usize)>,
}

pub trait Label: Sector {
    const WIDTH: usize;
    fn to_label(&self) -> Vec<i32>;
    fn from_label(label: &[i32]) -> Self;
}

impl Label for U1Sector {
    const WIDTH: usize = 1;
    fn to_label(&self) -> Vec<i32> {
        vec![self.0]
    }
    fn from_label(label: &[i32]) -> Self {
        U1Sector(label[0])
    }
}

impl Label for Z2Sector {
    const WIDTH: usize = 1;
    fn to_label(&self) -> Vec<i32> {
        vec![self.value().into()]
    }
    fn from_label(label: &[i32]) -> Self {
        Z2Sector::new(label[0].try_into().expect("a Z2 charge"))
    }
}

impl<A: Label, B: Label> Label for (A, B) {
    const WIDTH: usize = A::WIDTH + B::WIDTH;
    fn to_label(&self) -> Vec<i32> {
        [self.0.to_label(), self.1.to_label()].concat()
    }
    fn from_label(label: &[i32]) -> Self {
        (A::from_label(label), B::from_label(&label[A::WIDTH..]))
    }
}

/// Every index of an array, last axis fastest.
fn indices(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![vec![]], |starts, &extent| {
        let extend = |start: &Vec<usize>, i| [start.as_slice(), &[i]].concat();
        let rows = starts.iter();
        rows.flat_map(|start| (0..extent).map(move |i| extend(start, i)))
            .collect()
    })
}

/// For each stored element of a block at `corner`, its position in the row-major `whole`.
fn positions(block: &[usize], order: MemoryOrder, corner: &[usize], whole: &[usize]) -> Vec<usize> {
    let mut result = vec![0; block.iter().product()];
    for index in indices(block) {
        let outer: Vec<_> = index.iter().zip(corner).map(|(i, at)| i + at).collect();
        result[flat_index(&index, block, order)] = flat_index(&outer, whole, MemoryOrder::RowMajor);
    }
    result
}

fn corner<S: Sector>(legs: &[QNIndex<S>], coord: &BlockCoord) -> Vec<usize> {
    let start = |(leg, &sector): (&QNIndex<S>, _)| (0..sector).map(|i| leg.block_dim(i)).sum();
    legs.iter().zip(&coord.0).map(start).collect()
}

impl Site {
    fn zeros(shape: &[usize], order: MemoryOrder) -> Self {
        Site {
            order: order.into(),
            shape: shape.to_vec(),
            flux: vec![],
            legs: vec![],
            values: vec![(0.0, 0.0); shape.iter().product()],
        }
    }

    pub fn to_tensor<T: SiteTensor>(&self) -> T {
        T::from_plain(self)
    }

    fn put_block<T: Scalar>(&mut self, shape: &[usize], corner: &[usize], data: &[T]) {
        let widen = |part: T::Real| part.to_f64().expect("a float");
        let places = positions(shape, self.order.into(), corner, &self.shape);
        for (at, value) in places.into_iter().zip(data) {
            self.values[at] = (widen(value.re()), widen(value.im()));
        }
    }

    fn get_block<T: Scalar>(&self, shape: &[usize], corner: &[usize]) -> Vec<T> {
        let narrow = |part: f64| NumCast::from(part).expect("a float");
        positions(shape, self.order.into(), corner, &self.shape)
            .into_iter()
            .map(|at| T::from_real_imag(narrow(self.values[at].0), narrow(self.values[at].1)))
            .collect()
    }
}

impl Leg {
    fn from_index<S: Label>(index: &QNIndex<S>) -> Self {
        let sectors = index.blocks().iter();
        Leg {
            direction: match index.direction() {
                Direction::Out => DirectionTag::Out,
                Direction::In => DirectionTag::In,
            },
            sectors: sectors.map(|(q, dim)| (q.to_label(), *dim)).collect(),
        }
    }

    fn to_index<S: Label>(&self) -> QNIndex<S> {
        let sectors = self.sectors.iter();
        QNIndex::new(
            sectors.map(|(q, dim)| (S::from_label(q), *dim)).collect(),
            match self.direction {
                DirectionTag::Out => Direction::Out,
                DirectionTag::In => Direction::In,
            },
        )
    }
}

pub trait SiteTensor {
    fn to_plain(&self) -> Site;
    fn from_plain(site: &Site) -> Self;
}

impl<T: Scalar> SiteTensor for DenseTensor<T> {
    fn to_plain(&self) -> Site {
        let mut site = Site::zeros(self.shape(), self.order());
        site.put_block(self.shape(), &vec![0; self.rank()], self.data_slice());
        site
    }

    fn from_plain(site: &Site) -> Self {
        let data = site.get_block(&site.shape, &vec![0; site.shape.len()]);
        let shape = site.shape.clone();
        Self::from_data(DenseTensorData::from_raw_parts(
            data,
            shape,
            site.order.into(),
        ))
    }
}

impl<T: Scalar, S: Label> SiteTensor for BlockSparseTensor<T, S> {
    fn to_plain(&self) -> Site {
        let mut site = Site::zeros(self.shape(), self.order());
        site.flux = self.flux().to_label();
        site.legs = self.indices().iter().map(Leg::from_index).collect();
        for block in self.block_metas() {
            site.put_block(
                &self.block_shape(&block.coord).expect("a listed block"),
                &corner(self.indices(), &block.coord),
                self.block_data(&block.coord).expect("a listed block"),
            );
        }
        site
    }

    fn from_plain(site: &Site) -> Self {
        let legs: Vec<QNIndex<S>> = site.legs.iter().map(Leg::to_index).collect();
        Self::from_data(BlockSparseTensorData::from_block_fn(
            legs.clone(),
            S::from_label(&site.flux),
            site.order.into(),
            |coord, shape| site.get_block(shape, &corner(&legs, coord)),
        ))
    }
}
