//! Lists of numbers that lie end to end.

/// The ids or symbols of several texts or words.
#[derive(Default)]
pub struct Lists {
    /// Those of all lists, and then those of the list that is being made.
    pub values: Vec<u32>,
    /// Where each list ends.
    pub ends: Vec<usize>,
}

impl Lists {
    /// Leaves no list.
    pub fn clear(&mut self) {
        self.values.clear();
        self.ends.clear();
    }

    /// Ends the list that is being made.
    pub(super) fn close(&mut self) {
        self.ends.push(self.values.len());
    }

    /// The list with this number.
    pub fn get(&self, number: usize) -> &[u32] {
        &self.values[number.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[number]]
    }
}
