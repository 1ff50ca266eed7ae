import java.io.File;
import weka.classifiers.AbstractClassifier;
import weka.classifiers.Classifier;
import weka.core.AdditionalMeasureProducer;
import weka.core.Instances;
import weka.core.converters.CSVLoader;

/**
 * Arguments: a CSV file, its training rows, the most runs, the seconds after which to stop, and a
 * classifier that counts its rules or leaves.
 */
public class TimeWeka {
    public static void main(String[] arguments) throws Exception {
        int rows = Integer.parseInt(arguments[1]);
        CSVLoader loader = new CSVLoader();
        loader.setBufferSize(rows);
        loader.setSource(new File(arguments[0]));
        Instances all = loader.getDataSet();
        all.setClassIndex(all.numAttributes() - 1);
        Instances train = new Instances(all, 0, rows);
        Classifier model = null;
        double least = Double.MAX_VALUE, spent = 0;
        for (int run = 0; run < Integer.parseInt(arguments[2]); run++) {
            model = AbstractClassifier.forName(arguments[4], null);
            long start = System.nanoTime();
            model.buildClassifier(train);
            double seconds = (System.nanoTime() - start) / 1e9;
            least = Math.min(least, seconds);
            spent += seconds;
            if (spent >= Double.parseDouble(arguments[3])) break;
        }
        double right = 0;
        for (int row = rows; row < all.numInstances(); row++) {
            if (model.classifyInstance(all.instance(row)) == all.instance(row).classValue()) right++;
        }
        double accuracy = right / (all.numInstances() - rows);
        double size = ((AdditionalMeasureProducer) model).getMeasure("measureNumRules");
        System.out.println(least + " " + accuracy + " " + size);
    }
}
